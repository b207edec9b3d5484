package datasets

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"reask/internal/metrics"
	"reask/schemas"
)

// Rewrites holds rewrites that were made elsewhere, by turn id. Two files may
// both number from 1, so an id can have several.
type Rewrites map[string][]Given

// Given is a rewrite, with what its source says of the turn. That may be nothing.
type Given struct{ Rewrite, Question, Passage string }

// Add takes in the rewrites that dialogues carry.
func (r Rewrites) Add(dialogues []schemas.Dialogue) {
	for _, dialogue := range dialogues {
		for _, turn := range dialogue {
			if strings.TrimSpace(turn.Rewrite) != "" {
				r[turn.ID] = append(r[turn.ID], Given{turn.Rewrite, turn.Question, turn.Passage})
			}
		}
	}
}

// Of finds a turn's rewrite. One that has its id, but was made for another
// question or passage, is not its rewrite.
func (r Rewrites) Of(turn schemas.Turn) (Given, bool) {
	for _, given := range r[turn.ID] {
		if (given.Question == "" || metrics.Copied(given.Question, turn.Question)) && (given.Passage == "" || given.Passage == turn.Passage) {
			return given, true
		}
	}
	return Given{}, false
}

// Read takes in a file: a data set in any format, or else records of a turn's
// "id" and "rewrite", as reask rewrite writes them.
func (r Rewrites) Read(path string, split Split) error {
	file, _, err := load(path, split)
	if err != nil {
		return err
	}
	isData := errors.New("a data set")
	first := true
	err = file.eachRecord(func(rec record) error {
		if first {
			row, _ := rec.peek() // decoding it says what is wrong
			if _, err := recognise(rec); err == nil && (!row.has("id") || !row.has("rewrite") || row["passage"] != nil) {
				return isData
			}
		}
		first = false
		return r.addRecord(rec)
	})
	if errors.Is(err, isData) {
		dialogues, err := Read(path, split)
		r.Add(dialogues)
		return err
	}
	return err
}

func (r Rewrites) addRecord(rec record) error {
	var row struct {
		ID       scalar  `json:"id"`
		Turn     scalar  `json:"turn_id"` // with it, the id is the dialogue's, as in CoQA's predictions
		Question string  `json:"question"`
		Rewrite  *string `json:"rewrite"`
	}
	if err := rec.decode(&row); err != nil {
		return err
	}
	if row.ID == "" || row.Rewrite == nil {
		return errors.New(`not a rewrite; write a line a turn, as {"id": "d1#2", "question": "...", "rewrite": "..."}`)
	}
	if strings.TrimSpace(*row.Rewrite) == "" {
		return nil // the question stands, and is counted with those that have no line
	}
	id := string(row.ID)
	if row.Turn != "" {
		id += "#" + string(row.Turn)
	}
	if slices.ContainsFunc(r[id], func(earlier Given) bool {
		return earlier.Rewrite != *row.Rewrite && (earlier.Question == "" || row.Question == "" || metrics.Copied(earlier.Question, row.Question))
	}) {
		return fmt.Errorf("the turn %q has two rewrites; keep one", id)
	}
	r[id] = append(r[id], Given{Rewrite: *row.Rewrite, Question: row.Question})
	return nil
}
