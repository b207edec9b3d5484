package main

import (
	"fmt"
	"slices"
	"strings"

	"reask/internal/datasets"
	"reask/internal/joins"
	"reask/internal/ranking"
	"reask/internal/records"
	"reask/internal/source"
	"reask/internal/spool"
	"reask/schemas"
)

type columnsFlag struct {
	Columns records.Columns `mapsep:"," placeholder:"OURS=YOURS" help:"The data's own names for columns, as in question=Frage,answer=Antwort."`
}

// dataFlags name a data file, and say how to read it.
type dataFlags struct {
	Data string `required:"" placeholder:"FILE" help:"The dialogues: chat logs, a table, JSON Lines, or a published set."`
	columnsFlag
}

// tell prints the notes that reading a file brought up.
func tell(s session, location string, notes []string) {
	for _, note := range notes {
		s.progress.say(location + ": " + note)
	}
}

// read is for a command that writes a line for each turn, and so for those of copies too.
func (f dataFlags) read(s session) ([]schemas.Dialogue, error) {
	dialogues, _, err := f.readFile(s)
	return dialogues, err
}

// readWithFindings is for a command that counts, so it gives each dialogue once.
// CoQA and QuAC stay whole, as their official scorers take them.
func (f dataFlags) readWithFindings(s session) ([]schemas.Dialogue, records.Findings, error) {
	dialogues, findings, err := f.readFile(s)
	if err != nil || dialogues[0][0].Format.HasOfficialRule() {
		return dialogues, findings, err
	}
	distinct, copies := datasets.Distinct(spool.HoldAll(dialogues))
	if copies != "" {
		s.progress.say(f.Data + ": " + copies)
	}
	return distinct.Read(), findings, nil
}

func (f dataFlags) readFile(s session) ([]schemas.Dialogue, records.Findings, error) {
	if err := datasets.CheckColumns(f.Columns); err != nil {
		return nil, records.Findings{}, badInput{fmt.Errorf("--columns: %w", err)}
	}
	path, err := locate(s, f.Data)
	if err != nil {
		return nil, records.Findings{}, err
	}
	dialogues, findings, err := datasets.Dialogues(records.File{Path: path, Columns: f.Columns})
	if err != nil {
		return nil, findings, badInput{err}
	}
	if err := f.Columns.CheckFound(findings); err != nil {
		return nil, findings, badInput{fmt.Errorf("--columns: %w", err)}
	}
	tell(s, f.Data, findings.Notes)
	return dialogues, findings, nil
}

// readAnswered is readWithFindings, for a command that scores.
func (f dataFlags) readAnswered(s session) ([]schemas.Dialogue, error) {
	dialogues, _, err := f.readWithFindings(s)
	if err != nil {
		return nil, err
	}
	return dialogues, f.lacking(datasets.NeedAnswers(slices.Values(dialogues)))
}

// lacking names the data in an error about what it lacks. It is nil for nil.
func (f dataFlags) lacking(err error) error {
	if err != nil {
		return badInput{fmt.Errorf("%s %w", f.Data, err)}
	}
	return nil
}

// locate gives a path from which a file or an address can be read.
func locate(s session, name string) (string, error) {
	location, err := source.Locate(s.ctx, ".", name, s.progress.download)
	if err != nil {
		return "", badInput{err}
	}
	if location.Unconfirmed != "" {
		s.progress.say(source.UnconfirmedNote(location.Unconfirmed))
	}
	return location.Path, nil
}

// readJudgements reads and joins files of judgements.
func readJudgements(s session, names []string) (map[string][]schemas.Judgement, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		var err error
		if paths[i], err = locate(s, name); err != nil {
			return nil, err
		}
	}
	judgements, notes, err := ranking.ReadJudgements(paths...)
	if err != nil {
		return nil, badInput{err}
	}
	tell(s, strings.Join(names, ", "), notes)
	return judgements, nil
}

type corpusFlags struct {
	Corpus        string          `placeholder:"FILE" help:"The passages to search: BEIR's JSON Lines, a table, Parquet, or a folder of Markdown, HTML, PDF and text."`
	CorpusColumns records.Columns `mapsep:"," placeholder:"OURS=YOURS" help:"The corpus's own names for id, title and text."`
}

func (f corpusFlags) file(s session) (records.File, error) {
	path, err := locate(s, f.Corpus)
	return records.File{Path: path, Columns: f.CorpusColumns}, err
}

// readRewrites returns the rewrites of a file by turn id. Without a file there are none.
func readRewrites(s session, path string, dialogues []schemas.Dialogue) (map[string]string, error) {
	all := new(joins.Rewrites)
	byID := map[string]string{}
	if path == "" {
		return byID, nil
	}
	findings, err := all.AddFile(records.File{Path: path})
	if err != nil {
		return nil, badInput{err}
	}
	if err := all.CheckNumbering(slices.Values(dialogues)); err != nil {
		return nil, badInput{fmt.Errorf("%s: %w", path, err)}
	}
	tell(s, path, findings.Notes)
	for _, turn := range slices.Concat(dialogues...) {
		if given, found := all.Of(turn); found {
			byID[turn.ID] = given.Rewrite
		}
	}
	if len(byID) == 0 {
		return nil, badInput{fmt.Errorf("%s has no rewrite for any turn of the data: name a file that has", path)}
	}
	return byID, nil
}
