package transforms

import (
	"context"
	"iter"

	"reask/internal/artifact"
	"reask/internal/datasets"
	"reask/internal/source"
	"reask/models"
	"reask/models/retriever"
	"reask/models/retriever/bm25"
	"reask/models/retriever/dense"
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
	// Only a stage reads all of it. The first passage shows most mistakes.
	for _, err := range f.corpusTask().file(f.corpus.Input).Passages() {
		s.Refuse("corpus", err)
		break
	}
}

func (f Files) corpusTask() CorpusTask {
	return CorpusTask{ReadAs{Member: f.corpus.Member, Columns: f.Pinned.CorpusColumns}}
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

// index adds the stage with the corpus's BM25 index, which serves any k1 and b.
func (d *Data) index() stage.Ref {
	return d.scope.Named(d.Name).Add(IndexTask{}, stage.Inputs{schemas.CorpusInput: d.corpus()})
}

// CorpusTask streams a corpus into blocks of passages.
type CorpusTask struct{ ReadAs }

// IndexTask builds a BM25 index.
type IndexTask struct{}

// EmbedTask gives each passage its vector.
type EmbedTask struct{ retriever.Dense }

func init() {
	stage.Register(CorpusTask{})
	stage.Register(IndexTask{})
	stage.Register(EmbedTask{})
}

// Kind implements stage.Task.
func (CorpusTask) Kind() (string, int) { return "corpus", 1 }

// Run implements stage.Task.
func (t CorpusTask) Run(ctx context.Context, w *stage.Work) error {
	var findings datasets.Findings
	passages := t.file(w.Stage.Inputs[schemas.CorpusInput]).PassagesNoting(&findings)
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
func (IndexTask) Kind() (string, int) { return "index", bm25.Version }

// Run implements stage.Task.
func (IndexTask) Run(ctx context.Context, w *stage.Work) error {
	return retriever.Index(ctx, passagesOf(w), w.Out(schemas.IndexFile))
}

// Kind implements stage.Task.
func (EmbedTask) Kind() (string, int) { return "embed", 1 }

// Blocks implements stage.Fanned.
func (EmbedTask) Blocks() (string, []string) {
	return schemas.CorpusInput, []string{schemas.PassagesFolder}
}

// Specs implements stage.ModelUser.
func (t EmbedTask) Specs() []models.Spec { return []models.Spec{t.Dense} }

// Run implements stage.Task.
func (t EmbedTask) Run(ctx context.Context, w *stage.Work) error {
	passages, err := stage.ReadBlock[schemas.Passage](w, schemas.CorpusInput)
	if err != nil {
		return err
	}
	var rows []dense.Row
	err = w.Using(ctx, func() error {
		env, err := w.Env(schemas.ConsumerInput)
		if err == nil {
			rows, err = t.Embed(ctx, env, passages)
		}
		return err
	}, t.Dense)
	if err != nil {
		return err
	}
	return stage.Write(w, w.Block, rows)
}
