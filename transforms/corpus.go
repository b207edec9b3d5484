package transforms

import (
	"context"
	"iter"
	"path"

	"reask/internal/artifact"
	"reask/internal/corpora"
	"reask/internal/documents"
	"reask/internal/records"
	"reask/internal/source"
	"reask/models"
	"reask/models/retriever"
	"reask/schemas"
	"reask/transforms/stage"
)

func (f *Files) findCorpus(s Scope) {
	if f.Pinned.Corpus == "" {
		if f.Pinned.CorpusColumns != nil {
			s.Failf("corpus_columns", "there is no corpus: add one, or remove this")
		}
		return
	}
	var err error
	f.corpus, err = s.lookUpFile("corpus", f.Pinned.Corpus, source.FindCorpus)
	if s.Refuse("corpus", err) {
		return
	}
	f.Pinned.Corpus = f.corpus.Pinned
	// Only a stage reads all of it.
	notes, err := corpora.Survey(s.ctx, f.corpusTask().file(f.corpus.Input))
	s.Refuse("corpus", err)
	s.noteAll("corpus", notes)
}

func (f Files) corpusTask() CorpusTask {
	task := CorpusTask{ReadAs: ReadAs{Member: f.corpus.Member, Columns: f.Pinned.CorpusColumns}}
	if corpora.IsDocuments(task.file(f.corpus.Input)) {
		task.Documents = documents.Version
		if !f.corpus.Input.Texts {
			task.Name = path.Base(f.corpus.Input.Path)
		}
	}
	return task
}

// HasCorpus reports whether the data names passages to search.
func (d *Data) HasCorpus() bool { return d.files.Pinned.Corpus != "" }

// corpus adds the stage that holds the passages. It is nothing for data without any.
func (d *Data) corpus() stage.Ref {
	if !d.HasCorpus() {
		return stage.Ref{}
	}
	file := stage.Ref{Input: d.files.corpus.Input}
	return d.scope.Named(d.Name).Add(d.files.corpusTask(), stage.Inputs{schemas.CorpusInput: file})
}

// addIndexes adds a stage for each index that a spec needs of the corpus, and enters it among the inputs.
func (d *Data) addIndexes(retriever string, spec models.Spec, inputs stage.Inputs) {
	for _, index := range models.TreeOf(spec).Indexes {
		made := d.corpus()
		corpus := stage.Inputs{schemas.CorpusInput: made}
		switch indexer := index.By.Spec; {
		case indexer == nil:
		case indexer.ByBlock():
			made = d.scope.Named(path.Join(retriever, d.Name)).Add(EmbedTask{index.By}, corpus)
		default:
			made = d.scope.Named(d.Name).Add(IndexTask{index.By}, corpus)
		}
		inputs[stage.IndexRole(index)] = made
	}
}

// CorpusTask streams a corpus into blocks of passages.
type CorpusTask struct {
	ReadAs
	// Documents is the version of the reading of documents. It is 0 for a table, whose key so does not depend on it.
	Documents int `json:"documents,omitempty"`
	// Name is that of a single document. Its ids and its format follow from the name, which its digest leaves out.
	Name string `json:"name,omitempty"`
}

// IndexTask indexes a whole corpus at once.
type IndexTask struct {
	Indexer models.Stored[models.Indexer] `json:"indexer"`
}

// EmbedTask indexes each block of a corpus alone.
type EmbedTask IndexTask

func init() {
	stage.Register(CorpusTask{})
	stage.Register(IndexTask{})
	stage.Register(EmbedTask{})
}

// Kind implements stage.Task.
func (CorpusTask) Kind() (string, int) { return "corpus", 2 }

// Run implements stage.Task.
func (t CorpusTask) Run(ctx context.Context, w *stage.Work) error {
	var findings records.Findings
	passages := corpora.PassagesNoting(ctx, t.file(w.Stage.Inputs[schemas.CorpusInput]), &findings)
	err := retriever.EachBlock(ctx, passages, func(name string, block []schemas.Passage) error {
		return stage.Write(w, name, block)
	})
	for _, note := range findings.Notes {
		w.Note(note)
	}
	return err
}

// passagesOf streams the corpus that a stage was given.
func passagesOf(w *stage.Work) iter.Seq2[schemas.Passage, error] {
	corpus := w.Stage.Inputs[schemas.CorpusInput].Stage
	return artifact.Stream[schemas.Passage](w.Site.Root, corpus, schemas.PassagesFolder)
}

// lookUp gives those of the corpus's passages that have these ids.
func lookUp(w *stage.Work, ids map[string]bool) (map[string]schemas.Passage, error) {
	return retriever.LookUp(passagesOf(w), ids)
}

// Kind implements stage.Task.
func (IndexTask) Kind() (string, int) { return "index", 3 }

// Run implements stage.Task.
func (t IndexTask) Run(ctx context.Context, w *stage.Work) error {
	return t.write(ctx, w, passagesOf(w), schemas.IndexFile)
}

func (t IndexTask) write(
	ctx context.Context, w *stage.Work, passages iter.Seq2[schemas.Passage, error], name string,
) error {
	return w.Using(ctx, func() error {
		return t.Indexer.Spec.WriteIndex(ctx, w.Env(schemas.ConsumerInput), passages, w.Out(name))
	}, t.Indexer.Spec)
}

// Kind implements stage.Task.
func (EmbedTask) Kind() (string, int) { return "embed", 2 }

// Blocks implements stage.Fanned.
func (EmbedTask) Blocks() (string, []string) {
	return schemas.CorpusInput, []string{schemas.PassagesFolder}
}

// Run implements stage.Task.
func (t EmbedTask) Run(ctx context.Context, w *stage.Work) error {
	block, err := stage.ReadBlock[schemas.Passage](w, schemas.CorpusInput)
	if err != nil {
		return err
	}
	return IndexTask(t).write(ctx, w, retriever.Each(block), w.Block)
}
