package main

import "reask/schemas"

// dataFlag is dataFlags for the commands that do not take --columns.
type dataFlag struct {
	Data string `required:"" placeholder:"FILE" help:"The dialogues: your own as CSV, Excel, Parquet or JSON Lines, or CoQA, QuAC, SQuAD, CANARD, QReCC or CAsT."`
}

func (f dataFlag) read(s session) ([]schemas.Dialogue, error) {
	return dataFlags{Data: f.Data}.read(s)
}

func (f dataFlag) readPassages(s session) ([]schemas.Dialogue, error) {
	return dataFlags{Data: f.Data}.readPassages(s)
}

func (f dataFlag) readAnswered(s session) ([]schemas.Dialogue, error) {
	return dataFlags{Data: f.Data}.readAnswered(s)
}
