package transforms

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reask/internal/joins"
	"reask/internal/pooling"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/sheet"
	"reask/internal/source"
	"reask/internal/spelling"
	"reask/internal/store"
	"reask/models"
	"reask/models/metric"
	"reask/models/retriever/bm25"
	"reask/schemas"
	"reask/transforms/stage"
)

// qrelsFile is a file of judgements.
type qrelsFile struct {
	source.File
	judgements map[string][]schemas.Judgement // by turn id
	isSheet    bool                           // reask label wrote it, and people graded it
}

func (f qrelsFile) judges(turn schemas.Turn) bool {
	return slices.ContainsFunc(turn.IDs(), func(id string) bool { return len(f.judgements[id]) > 0 })
}

func (f *Files) readQrels(s Scope) {
	locations := f.Pinned.Qrels
	f.Pinned.Qrels = nil
	var paths []string
	for _, location := range locations {
		file := s.findFile("qrels", location)
		if s.Failed() {
			return
		}
		judgements, notes, err := ranking.ReadJudgements(file.Path())
		s.Refuse("qrels", err)
		s.noteAll("qrels", notes)
		f.judgements = judgements
		f.qrels = append(f.qrels, qrelsFile{file, judgements, sheet.Is(file.Path())})
		f.Pinned.Qrels = append(f.Pinned.Qrels, file.Pinned)
		paths = append(paths, file.Path())
	}
	if len(paths) > 1 {
		joined, _, err := ranking.ReadJudgements(paths...) // they may contradict each other
		s.Refuse("qrels", err)
		f.judgements = joined
	}
	if len(paths) > 0 && !s.Failed() {
		f.matchQrels(s)
	}
}

// matchQrels reports the judged turns that the files lack, and refuses ids that mean two turns.
func (f Files) matchQrels(s Scope) {
	missing := maps.Clone(f.judgements)
	judged := len(missing)
	questions := map[string]string{}
	for _, file := range f.list() {
		for turn := range file.dialogues.EachTurn() {
			if other, seen := questions[turn.ID]; seen && other != turn.Question {
				s.Failf("qrels", "two questions have the id %q, so its judgements could mean either: "+
					"give each dialogue an id that no other file has", turn.ID)
			}
			for _, id := range turn.IDs() {
				if _, unmatched := missing[id]; unmatched {
					questions[strings.Clone(id)] = strings.Clone(turn.Question)
					delete(missing, id)
				}
			}
		}
	}
	ids := slices.Sorted(maps.Keys(missing))
	if len(missing) == judged {
		s.Failf("qrels", "they judge none of the turns: they have ids such as %.80q, and the turns such as %.80q",
			ids[0], f.list()[0].dialogues[0].Read()[0].ID)
	} else if len(missing) > 0 {
		s.notef("qrels", "%d of %d judged turns are not in the data, and are left out: %s",
			len(ids), judged, spelling.Some(ids))
	}
}

// DerivesJudgements is true of data with neither qrels nor a judge.
func (d *Data) DerivesJudgements() bool { return len(d.files.qrels) == 0 && !d.HasJudge() }

// Judgements returns those of the data's qrels, by turn id.
func (d *Data) Judgements() map[string][]schemas.Judgement { return d.files.judgements }

// qrels lists the files that judge some turn of the part.
func (p Part) qrels() []qrelsFile {
	return slices.DeleteFunc(slices.Clone(p.Data.files.qrels), func(file qrelsFile) bool { return !p.Any(file.judges) })
}

// checkJudged refuses a part on which no search can be scored.
func (p Part) checkJudged() error {
	d := p.Data
	switch {
	case d.HasJudge(), d.scope.Settings.Labelling && p.Name == schemas.TestPart:
	case !d.DerivesJudgements():
		if len(p.qrels()) == 0 {
			return fmt.Errorf("%s has no judgement of any %s turn: add the qrels that have them", d.Name, p.Name)
		}
	case !d.HasCorpus():
		return fmt.Errorf("%s has no qrels, nor a corpus to derive judgements from: "+
			"add a judge or qrels, or write a sheet for people to grade with reask label", d.Name)
	case !p.Any(schemas.Turn.IsAnswered):
		return fmt.Errorf("%s has no qrels, nor %s answers to derive judgements from: add a judge or qrels",
			d.Name, p.Name)
	}
	return nil
}

// scoredBy gives a metric as it applies to the part, and the stage whose turns it is to score.
// If qrels do not judge the training parts, the data's judge grades what the consumer finds for them.
func (p Part) scoredBy(by models.MetricSpec, c consumer) (models.MetricSpec, stage.Ref) {
	if !by.Kind().Ranks {
		return by, p.Ref()
	}
	d := p.Data
	if d.HasJudge() && len(p.qrels()) == 0 {
		if p.Name == schemas.TestPart {
			d.scope.Failf("judge", "it grades only what systems find in a test: for headroom, add qrels")
			return by, stage.Ref{}
		}
		return by, d.gradedForTraining(c)
	}
	inputs := stage.Inputs{schemas.DataInput: p.Ref(), schemas.CorpusInput: d.corpus()}
	if d.DerivesJudgements() {
		if by.Kind().Name == schemas.NDCGMetric {
			by = metric.DerivedNDCG{}
		}
		task := DeriveTask{bm25.Default()}
		d.addIndexes(schemas.BM25, task.Search, inputs)
		return by, p.scope().Add(task, inputs)
	}
	// A file that judges only test turns stays out of the keys of training.
	var task QrelsTask
	for _, file := range d.files.qrels {
		if p.division().all().Any(file.judges) {
			inputs[schemas.Numbered(schemas.QrelsInput, len(task.Members))] = stage.Ref{Input: file.Input}
			task.Members = append(task.Members, file.Member)
		}
	}
	return by, p.scope().Add(task, inputs)
}

var allParts = []string{schemas.TrainPart, schemas.RewardPart, schemas.ValidationPart, schemas.TestPart}

// QrelsTask gives the turns of a split their judgements. It is a stage apart, so
// that other judgements repeat no rewriting and no search.
type QrelsTask struct {
	// Members has, for each numbered input, its sheet or its member of an archive, if one was named.
	Members []string `json:"members"`
}

func init() { stage.Register(QrelsTask{}) }

// Kind implements stage.Task.
func (QrelsTask) Kind() (string, int) { return "judge", 1 }

// Run implements stage.Task.
func (t QrelsTask) Run(_ context.Context, w *stage.Work) error {
	var paths []string
	for i, member := range t.Members {
		path := w.Stage.Inputs[schemas.Numbered(schemas.QrelsInput, i)].Path
		paths = append(paths, records.JoinMember(path, member))
	}
	judgements, _, err := ranking.ReadJudgements(paths...)
	if err != nil {
		return err
	}
	pools, err := readSheets(paths, sheet.Grades.Finished)
	if err != nil {
		return err
	}
	relevant := map[string]bool{}
	err = eachBlock(w, allParts, func(turns []schemas.Turn) error {
		for i, turn := range turns {
			turns[i].Judgements = joins.JudgementsOf(turn, judgements)
			for _, id := range turn.IDs() {
				turns[i].Pool = pooling.Join(turns[i].Pool, pools[id])
			}
			turns[i].IsPooled = len(turns[i].Pool) > 0
			for _, id := range ranking.Relevant(turns[i].Judgements) {
				relevant[id] = true
			}
		}
		return nil
	})
	if err != nil || !w.Has(schemas.CorpusInput) {
		return err
	}
	found, err := lookUp(w, relevant)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(relevant)), func(id string) bool { return found[id].ID != "" })
	if len(missing) > 0 && len(found) == 0 {
		return fmt.Errorf("the corpus has none of the relevant passages, such as %s: "+
			"name the corpus that was judged", spelling.Some(missing))
	}
	if len(missing) > 0 {
		w.Note(fmt.Sprintf("%d of %d relevant passages are not in the corpus, so no search finds them: %s",
			len(missing), len(relevant), spelling.Some(missing)))
	}
	return nil
}

// eachBlock has edit change each block of the data's turns, and writes it with its judgements.
func eachBlock(w *stage.Work, parts []string, edit func(turns []schemas.Turn) error) error {
	blocks, err := w.Files(schemas.DataInput, parts...)
	if err != nil {
		return err
	}
	for i, block := range blocks {
		w.Progress(i, len(blocks))
		turns, err := store.ReadTable[schemas.Turn](w.In(schemas.DataInput, block))
		if err == nil {
			err = edit(turns)
		}
		if err == nil {
			err = store.WriteRenamed(w.Out(block), turns)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
