package pipelinetest

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"reask/internal/store"
	"reask/models/modeltest/tiny"
)

// WriteChats writes a search task whose scores follow by hand:
//
//	chats.jsonl  a log of two turns a chat. The first names a ship, and the second asks only "Who built it?"
//	docs.jsonl   for each ship a passage on its route and one on its builder, which all match "built" alike
//	judged.tsv   judges the route relevant to the first turn, and the builder to the second
//	dense/       an untrained sentence-transformers model
//	reranker/    an untrained cross-encoder
//
// Ties go by descending id, so a follow-up alone finds the last ship's builder first, and the first ship's last.
func WriteChats(dir string, ships int) error {
	var chats, docs []object
	qrels := "query-id\tcorpus-id\tscore\n"
	for i := range ships {
		ship := fmt.Sprintf("ship%04d", i)
		said := func(role, format string) object { return object{"role": role, "content": fmt.Sprintf(format, i)} }
		chats = append(chats, object{"id": ship, "messages": []object{
			said("user", "Tell me about ship%04d."),
			said("assistant", "It sails to port%04d."),
			{"role": "user", "content": "Who built it?"},
			said("assistant", "That was yard%04d."),
		}})
		docs = append(docs,
			object{"_id": ship + "-route", "title": ship, "text": fmt.Sprintf("It sails to port%04d.", i)},
			object{"_id": ship + "-builder", "title": ship, "text": fmt.Sprintf("It was built by yard%04d.", i)})
		qrels += fmt.Sprintf("%s#1\t%[1]s-route\t1\n%[1]s#2\t%[1]s-builder\t1\n", ship)
	}
	lines := func(name string, rows []object) error {
		return store.Write(filepath.Join(dir, name), func(out io.Writer) error { return store.EncodeLines(out, rows) })
	}
	return errors.Join(
		lines("chats.jsonl", chats),
		lines("docs.jsonl", docs),
		store.WriteBytes(filepath.Join(dir, "judged.tsv"), []byte(qrels)),
		WriteDense(filepath.Join(dir, "dense"), 0),
		tiny.Write(filepath.Join(dir, "reranker"), CrossEncoder()),
	)
}

// WriteDense writes an untrained sentence-transformers model.
func WriteDense(dir string, seed uint64) error {
	const module = "sentence_transformers.models."
	return errors.Join(
		tiny.Write(dir, tiny.Spec{Type: "bert", Gain: 5, Noise: 0.3, Seed: seed}),
		store.WriteJSON(filepath.Join(dir, "1_Pooling", "config.json"), object{"word_embedding_dimension": 32}),
		store.WriteJSON(filepath.Join(dir, "modules.json"), []object{
			{"path": "", "type": module + "Transformer"}, {"path": "1_Pooling", "type": module + "Pooling"},
		}),
	)
}

// CrossEncoder is an untrained reranker.
func CrossEncoder() tiny.Spec {
	return tiny.Spec{Type: "bert", Gain: 5, Noise: 0.3, Labels: []string{"LABEL_0"}}
}

// WriteMixedChats replaces WriteChats' log and judgements. Each chat gains a third turn, which stands alone and
// asks for the route of the next ship. Pasting earlier turns before it so draws in the wrong ship's passages.
func WriteMixedChats(dir string, ships int) error {
	var chats []object
	qrels := "query-id\tcorpus-id\tscore\n"
	for i := range ships {
		ship, next := fmt.Sprintf("ship%04d", i), fmt.Sprintf("ship%04d", (i+1)%ships)
		said := func(role, content string) object { return object{"role": role, "content": content} }
		chats = append(chats, object{"id": ship, "messages": []object{
			said("user", "Tell me about "+ship+"."), said("assistant", "It is a ship."),
			said("user", "Who built it?"), said("assistant", "A yard did."),
			said("user", "Where does "+next+" sail?"), said("assistant", "To a port."),
		}})
		qrels += fmt.Sprintf("%s#1\t%[1]s-route\t1\n%[1]s#2\t%[1]s-builder\t1\n%[1]s#3\t%s-route\t1\n", ship, next)
	}
	return errors.Join(
		WriteChats(dir, ships),
		store.Write(filepath.Join(dir, "chats.jsonl"), func(out io.Writer) error {
			return store.EncodeLines(out, chats)
		}),
		store.WriteBytes(filepath.Join(dir, "judged.tsv"), []byte(qrels)),
	)
}
