package splits

import (
	"crypto/sha256"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/internal/metrics"
	"reask/internal/spool"
	"reask/schemas"
)

// stockQuestion is the number of test dialogues beyond which a question, such
// as "What happened next?", points to none of them. Passing over those keeps
// the search near linear.
const stockQuestion = 20

// Overlap returns the sorted ids of the training dialogues that come from test dialogues. Two dialogues overlap if:
//   - datasets.Copies takes one for a copy of the other;
//   - they have the same passage, or have no passage and the same questions and answers;
//   - one is CANARD's, and they have the same QuAC id, or the same title and section;
//   - one is QReCC's, and they share their topic and several questions;
//   - both are MTRAG's or both are Doc2Dial's, and they have the same id.
//
// In other formats equal ids mean nothing, since two files may both number from 1.
func Overlap(train, test spool.Dialogues) []string {
	if len(train) == 0 || len(test) == 0 {
		return nil
	}
	marks := map[[sha256.Size]byte]bool{} // by their digests, since a mark may be a whole passage
	for dialogue := range test.Each() {
		own, _ := origins(dialogue)
		for _, mark := range own {
			marks[sha256.Sum256([]byte(mark))] = true
		}
	}
	isMarked := func(mark string) bool { return marks[sha256.Sum256([]byte(mark))] }
	var index *questionIndex
	if slices.ContainsFunc(train, isQReCC) || slices.ContainsFunc(test, isQReCC) {
		index = newQuestionIndex(test)
	}

	ids := datasets.Copies(train, test)
	for _, reference := range train {
		dialogue := reference.Read()
		_, sought := origins(dialogue)
		if slices.ContainsFunc(sought, isMarked) || index != nil && index.holds(dialogue) {
			ids = append(ids, reference.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// origins gives the marks that a dialogue bears, and those that another from
// the same source would bear. CANARD matches QuAC and CANARD by id and section.
// QuAC does not match QuAC that way, since its passages tell for certain.
func origins(dialogue schemas.Dialogue) (own, sought []string) {
	first := dialogue[0]
	key := contentKey(dialogue)
	if key != "" {
		own, sought = append(own, key), append(sought, key)
	}
	if first.Format == schemas.MTRAG || first.Format == schemas.Doc2Dial {
		// Their ids are unique among all files, each of which may hold other turns of a conversation.
		id := string(first.Format) + " id " + first.DialogueID
		return append(own, id), append(sought, id)
	}
	if first.Format != schemas.CANARD && first.Format != schemas.QuAC {
		return own, sought
	}
	for _, key := range []string{"id " + first.DialogueID, sectionKey(first)} {
		if key == "" {
			continue
		}
		own = append(own, string(first.Format)+" "+key)
		sought = append(sought, string(schemas.CANARD)+" "+key)
		if first.Format == schemas.CANARD {
			sought = append(sought, string(schemas.QuAC)+" "+key)
		}
	}
	return own, sought
}

func isQReCC(dialogue spool.Dialogue) bool { return dialogue.Format == schemas.QReCC }

// questionIndex finds dialogues by their questions, for QReCC, which drops the
// ids, titles and passages of the QuAC dialogues that it took in.
type questionIndex struct {
	profiles []profile
	askedIn  map[string][]int // indexes into profiles
}

func newQuestionIndex(dialogues spool.Dialogues) *questionIndex {
	index := &questionIndex{askedIn: map[string][]int{}}
	for i, dialogue := range dialogues {
		index.profiles = append(index.profiles, newProfile(dialogue.Read()))
		for question := range index.profiles[i].questions {
			index.askedIn[question] = append(index.askedIn[question], i)
		}
	}
	return index
}

func (index *questionIndex) holds(dialogue schemas.Dialogue) bool {
	p := newProfile(dialogue)
	matches := func(i int) bool { return p.matches(index.profiles[i]) }
	for question := range p.questions {
		candidates := index.askedIn[question]
		if len(candidates) <= stockQuestion && slices.ContainsFunc(candidates, matches) {
			return true
		}
	}
	return false
}

// profile is what identifies a dialogue without ids, all of it normalised.
type profile struct {
	qrecc     bool
	title     []string // its words, without a qualifier such as "(band)"
	opening   string   // the first question
	questions map[string]bool
	words     map[string]bool // of the questions and their rewrites
}

func newProfile(dialogue schemas.Dialogue) profile {
	title, _, _ := strings.Cut(dialogue[0].Title, " (")
	p := profile{
		qrecc:     dialogue[0].Format == schemas.QReCC,
		title:     topicWords(title),
		questions: map[string]bool{},
		words:     map[string]bool{},
	}
	mention := func(text string) {
		for _, word := range topicWords(text) {
			p.words[word] = true
		}
	}
	ask := func(text string) {
		question := metrics.Normalize(text)
		if question == "" || p.questions[question] {
			return
		}
		if p.opening == "" {
			p.opening = question
		}
		p.questions[question] = true
		mention(text)
	}
	for _, turn := range dialogue {
		for _, earlier := range turn.Context {
			ask(earlier.Question)
		}
		ask(turn.Question)
		mention(turn.Rewrite)
	}
	return p
}

// topicWords parts a name from its possessive ending before normalising.
func topicWords(text string) []string {
	return strings.Fields(metrics.Normalize(apostrophes.Replace(text)))
}

var apostrophes = strings.NewReplacer("'", " ", "’", " ")

// matches reports whether two dialogues have the same topic and three shared questions. Two questions will do if they
// are half of the shorter dialogue, since QReCC rewords the opening question.
func (p profile) matches(other profile) bool {
	if !p.qrecc && !other.qrecc {
		return false
	}
	shared := 0
	for question := range p.questions {
		if other.questions[question] {
			shared++
		}
	}
	enough := shared >= 3 || shared == 2 && min(len(p.questions), len(other.questions)) <= 4
	if len(p.title) == 0 && len(other.title) == 0 {
		return enough && p.opening == other.opening // which names the topic in QReCC
	}
	return enough && (p.names(other.title) || other.names(p.title))
}

// names reports whether the questions use more than half of a title's words.
func (p profile) names(title []string) bool {
	used := 0
	for _, word := range title {
		if p.words[word] {
			used++
		}
	}
	return 2*used > len(title)
}
