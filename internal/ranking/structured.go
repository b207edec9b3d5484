package ranking

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"reask/internal/records"
)

// This file reads the forms that are no lines of text: JSON, workbooks and Parquet.

// startBytes is how much of a file shows its form.
const startBytes = 1 << 16

var (
	// A line of text may begin with a bracket too, since an id may.
	jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[{\]])`)

	// binaryStarts are those of a workbook or a zip archive, an old workbook, and Parquet.
	binaryStarts = []string{"PK\x03\x04", "\xd0\xcf\x11\xe0", "PAR1\x15"}
)

func isBinary(start []byte) bool {
	return slices.ContainsFunc(binaryStarts, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

func newDecoder(in io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(in, jsontext.AllowDuplicateNames(true)) // the readers name a repeat themselves
}

// isByTurn reports whether JSON that starts like this maps turns to their passages. Any other has named columns,
// as the keys of its object or, in one of pandas' layouts, as those of each value.
func isByTurn(start []byte) bool {
	decoder := newDecoder(bytes.NewReader(start))
	var outer, inner []string
	_ = records.EachMember(decoder, func(key string) error { // the start breaks off somewhere
		outer = append(outer, key)
		if decoder.PeekKind() != '{' || len(outer) > 1 {
			return decoder.SkipValue()
		}
		return records.EachMember(decoder, func(key string) error {
			inner = append(inner, key)
			return decoder.SkipValue()
		})
	})
	namesColumns := findColumn(outer, slices.Concat(turnNames, passageNames, []string{"columns", "data"})) >= 0 ||
		findColumn(inner, turnNames) >= 0 && findColumn(inner, passageNames) >= 0
	return len(outer) > 0 && !namesColumns
}

// eachByTurn reads {"TURN": {"PASSAGE": VALUE}}, as pytrec_eval, ranx and BEIR have it, and {"TURN": ["PASSAGE"]}.
// It reads a stream, since such a run is one value of millions of parts.
func (f format) eachByTurn(path string, in io.Reader, visit func(row) error) error {
	decoder := newDecoder(in)
	at := place{path: path, isRecord: true}
	add := func(r row) error {
		at.line++
		r.at = at
		return visit(r)
	}
	for {
		err := records.EachMember(decoder, func(turn string) error {
			if err := f.eachOfTurn(decoder, turn, add); err != nil {
				return fmt.Errorf("turn %.80q: %w", turn, err)
			}
			return nil
		})
		if errors.Is(err, io.EOF) { // the file may have an object on each line
			return nil
		}
		if _, isBroken := errors.AsType[*jsontext.SyntacticError](err); isBroken {
			return cannotRead(path, err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
}

func (f format) eachOfTurn(decoder *jsontext.Decoder, turn string, visit func(row) error) error {
	if decoder.PeekKind() == '{' {
		return records.EachMember(decoder, func(passage string) error {
			value, err := f.readScalar(decoder)
			if err != nil {
				return err
			}
			return visit(row{turn: turn, passage: passage, value: value})
		})
	}
	opening, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if opening.Kind() != '[' {
		return errors.New("it has neither an object nor a list of passages; " + f.remedy)
	}
	for rank := 1; decoder.PeekKind() != ']'; rank++ {
		passage, err := f.readScalar(decoder)
		if err == nil {
			err = visit(row{turn: turn, passage: passage, value: f.implied, rank: strconv.Itoa(rank), onlyRank: true})
		}
		if err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}

func (f format) readScalar(decoder *jsontext.Decoder) (string, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return "", err
	}
	if !slices.Contains([]jsontext.Kind{'"', '0', 't', 'f'}, token.Kind()) {
		return "", errors.New("a list, an object or null stands where an id or a number belongs; " + f.remedy)
	}
	return token.String(), nil
}

// eachRecord reads a form with named columns.
func (f format) eachRecord(path string, in io.Reader, visit func(row) error) error {
	reader := records.NewReader(records.File{Path: path}, records.Contents{
		Names: map[records.Column][]string{
			"turn": turnNames, "passage": passageNames, "value": valueNames, "rank": rankNames,
		},
		Advice: f.remedy,
	})
	at := place{path: path, isRecord: true}
	return reader.EachIn(in, func(rec records.Record) error {
		at.line++
		r, err := f.rowOf(reader, rec)
		if err != nil {
			return err
		}
		r.at = at
		return visit(r)
	})
}

func (f format) rowOf(reader *records.Reader, rec records.Record) (r row, err error) {
	cells, err := reader.DecodeRow(rec)
	if err != nil || rec.Text[0] != '{' {
		return r, errors.New("this is no row; " + f.remedy)
	}
	texts := [...]*string{&r.turn, &r.passage, &r.value, &r.rank}
	for i, column := range [...]records.Column{"turn", "passage", "value", "rank"} {
		if cells.Texts(column.Into(texts[i])) != nil {
			return r, fmt.Errorf("%w; %s", records.NotText(cells.NameOf(column)), f.remedy)
		}
		if err := records.CheckID(*texts[i]); rec.Flat && err != nil {
			return r, err
		}
	}
	switch {
	case !cells.Has("turn") || !cells.Has("passage"):
		return r, errors.New("the record has no column for the turn, or none for the passage; " + f.remedy)
	case cells.Has("value"):
	case f.ranks && cells.Has("rank"):
		r.onlyRank = true
	case f.implied == "" || cells.HasUnused() || cells.Has("rank"): // a further column might hold the value
		return r, fmt.Errorf("the record has no column for the %s; %s", f.value, f.remedy)
	default:
		r.value = f.implied
	}
	return r, nil
}
