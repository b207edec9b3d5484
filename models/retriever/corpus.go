package retriever

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"reask/internal/ranking"
	"reask/internal/shared"
	"reask/internal/store"
	"reask/models"
	"reask/schemas"
)

// blockPassages is how many make a block of a corpus. Embedding them takes two cores a minute or so.
const blockPassages = 1024

// EachBlock streams a corpus in blocks. Each has the name of its file in a stage.
func EachBlock(
	ctx context.Context, passages iter.Seq2[schemas.Passage, error],
	use func(name string, block []schemas.Passage) error,
) error {
	var block []schemas.Passage
	blocks := 0
	flush := func() error {
		err := use(fmt.Sprintf("%s/%06d.parquet", schemas.PassagesFolder, blocks), block)
		block = nil
		blocks++
		return cmp.Or(err, ctx.Err())
	}
	for passage, err := range passages {
		if err != nil {
			return err
		}
		if strings.Contains(passage.ID, "\n") {
			return fmt.Errorf("the corpus has the id %.60q, which holds a line break: "+
				"give that passage another", passage.ID)
		}
		block = append(block, passage)
		if len(block) == blockPassages {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if len(block) == 0 {
		return nil
	}
	return flush()
}

// LookUp gives those of a corpus's passages that have these ids, and holds no others.
// An id that names a whole document gives one passage with the text of all the document's, and the first one's title.
func LookUp(passages iter.Seq2[schemas.Passage, error], ids map[string]bool) (map[string]schemas.Passage, error) {
	found := map[string]schemas.Passage{}
	documents := map[string][]schemas.Passage{}
	for passage, err := range passages {
		if err != nil {
			return nil, err
		}
		if ids[passage.ID] {
			found[passage.ID] = passage
		}
		if document := ranking.DocumentOf(passage.ID); ids[document] && found[document].ID == "" {
			documents[document] = append(documents[document], passage)
		}
		if len(found) == len(ids) {
			break
		}
	}
	for id, parts := range documents {
		if found[id].ID == "" {
			found[id] = joined(id, parts)
		}
	}
	return found, nil
}

// joined puts a document together again. A title that differs from the one before it stands in the text as a heading.
func joined(id string, parts []schemas.Passage) schemas.Passage {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
		if i > 0 && part.Title != parts[i-1].Title {
			texts[i] = part.Whole()
		}
	}
	return schemas.Passage{ID: id, Title: parts[0].Title, Text: strings.Join(texts, "\n")}
}

// ReadBlocks reads the tables that a stage wrote for the blocks of a corpus, and gives each to use.
func ReadBlocks[Row any](dir string, use func([]Row) error) error {
	dir = store.Join(dir, schemas.PassagesFolder)
	blocks, err := store.List(dir)
	if err != nil {
		return err
	}
	for _, block := range blocks {
		rows, err := store.ReadTable[Row](store.Join(dir, block.Name))
		if err != nil {
			return err
		}
		if err := use(rows); err != nil {
			return err
		}
	}
	return nil
}

// PassagesByID returns a corpus, which a process reads into memory once. Its callers must not change it.
// corpus is the spec's field that holds the zero models.Index.
func PassagesByID(env models.Env, corpus models.Index) (map[string]schemas.Passage, error) {
	dir := env.Index(corpus)
	return shared.Get(dir, func() (map[string]schemas.Passage, error) {
		byID := map[string]schemas.Passage{}
		return byID, ReadBlocks(dir, func(passages []schemas.Passage) error {
			for _, passage := range passages {
				byID[passage.ID] = passage
			}
			return nil
		})
	})
}

// AddTexts gives each hit that lacks a text the one in PassagesByID.
func AddTexts(env models.Env, corpus models.Index, hits [][]schemas.Hit) error {
	passages, err := PassagesByID(env, corpus)
	for _, ofQuery := range hits {
		for i, hit := range ofQuery {
			ofQuery[i].Text = cmp.Or(hit.Text, passages[hit.ID].Text)
		}
	}
	return err
}

// Each streams a block of passages, as an indexer takes them.
func Each(block []schemas.Passage) iter.Seq2[schemas.Passage, error] {
	return func(yield func(schemas.Passage, error) bool) {
		for _, passage := range block {
			if !yield(passage, nil) {
				return
			}
		}
	}
}
