package main

import (
	"errors"
	"fmt"

	"reask/internal/report"
	"reask/internal/store"
)

// errRegression ends a command whose result, already printed, fails its gate.
var errRegression = errors.New("the gate failed")

// gateFlags are what run and compare share.
type gateFlags struct {
	Strict  bool   `help:"With --gate, also fail a change that is inconclusive."`
	Summary string `placeholder:"FILE" help:"Also write the verdict and its table as Markdown, for CI."`
}

// check also empties the summary, so that a command which fails does not leave an earlier night's pass there.
func (f gateFlags) check(gated bool, inputs ...string) error {
	if f.Strict && !gated {
		return badInput{errors.New("--strict needs --gate")}
	}
	if f.Summary == "" {
		return nil
	}
	err := checkOutput("--summary", f.Summary, inputs...)
	if err == nil {
		err = store.WriteBytes(f.Summary, []byte("reask has not finished, so there is no verdict. Its log says why.\n"))
	}
	if err != nil {
		return badInput{err}
	}
	return nil
}

// conclude prints a result and writes its summary. A gate's own error comes before any failure to do so.
func (f gateFlags) conclude(s session, value any, text, markdown string, gate error) error {
	err := s.print(value, text)
	if f.Summary != "" && err == nil {
		err = store.WriteBytes(f.Summary, []byte(markdown))
	}
	if gate == nil {
		return err
	} else if err != nil {
		return fmt.Errorf("%w, and %s", gate, err.Error())
	}
	return gate
}

// outcome is the error, if any, with which a gate ends the command.
func outcome(gate *report.Gate) error {
	switch {
	case gate == nil || gate.Passed:
		return nil
	case gate.Unpaired() != "" && report.Passes(gate.Verdict, false):
		return badInput{fmt.Errorf("no turn of %s is the same as in run %s: pin a newer run", gate.Unpaired(), gate.Against)}
	}
	return fmt.Errorf("%w: the verdict is %s", errRegression, gate.Verdict)
}
