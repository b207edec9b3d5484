package runs

import (
	"maps"
	"slices"

	"reask/internal/ranking"
	"reask/schemas"
)

// adoptJudgements scores a later run by the judgements that the earlier one derived for the same turns.
// Its own would name whatever is left in its corpus, and so hide a loss of passages.
// It counts the turns whose passage is gone.
func (t tested) adoptJudgements(earlier tested, criteria Criteria) (gone int, err error) {
	renamed, err := follow(earlier, t)
	if err != nil {
		return 0, err
	}
	for i, q := range earlier.questions {
		judgements := slices.Clone(q.Judgements)
		missing := 0
		for j, judgement := range judgements {
			if id, found := renamed[judgement.Passage]; found {
				judgements[j].Passage = id
			} else {
				missing++
			}
		}
		if missing > 0 && missing == len(judgements) {
			gone++
		}
		t.questions[i].Judgements = judgements
	}
	return gone, t.rescore(t, criteria)
}

// follow gives, for each judged passage of the earlier corpus, its id in the later one, unless it is gone.
// A passage is known by its text, since ids may be row numbers, and an edited passage by its id.
// A file that was one passage, as in earlier releases, is known by the ids of the passages that it has now.
func follow(earlier, later tested) (map[string]string, error) {
	unmoved := map[string]string{}
	for _, q := range earlier.questions {
		for _, judgement := range q.Judgements {
			unmoved[judgement.Passage] = judgement.Passage
		}
	}
	if earlier.passagesKey == later.passagesKey {
		return unmoved, nil
	}
	byContent := map[string][]string{} // the earlier ids
	for passage, err := range earlier.passages {
		if err != nil {
			return nil, err
		}
		if _, judged := unmoved[passage.ID]; judged {
			byContent[contentOf(passage)] = append(byContent[contentOf(passage)], passage.ID)
		}
	}
	sameID, sameContent := map[string]string{}, map[string]string{}
	for passage, err := range later.passages {
		if err != nil {
			return nil, err
		}
		for _, id := range []string{passage.ID, ranking.DocumentOf(passage.ID)} {
			if _, judged := unmoved[id]; judged {
				sameID[id] = id
			}
		}
		for _, id := range byContent[contentOf(passage)] {
			switch {
			case ranking.DocumentOf(passage.ID) == id: // it is still scored as a file, as it was then
				sameContent[id] = id
			case sameContent[id] != id: // among copies, it keeps its own id
				sameContent[id] = passage.ID
			}
		}
	}
	maps.Copy(sameID, sameContent)
	return sameID, nil
}

func contentOf(passage schemas.Passage) string { return passage.Title + "\n" + passage.Text }
