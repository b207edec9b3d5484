package main

import (
	"bytes"
	"errors"
	"fmt"

	"reask/internal/store"
	"reask/schemas"
)

// These end a command whose result has been printed.
var (
	errRegression = errors.New("the gate failed")
	errUnmet      = errors.New("a requirement does not hold")
)

// gateFlags are what run and compare share.
type gateFlags struct {
	Strict  bool   `help:"With --gate, also fail unless a drop beyond the margin is ruled out."`
	Summary string `placeholder:"FILE" help:"Also write the verdict as Markdown."`
}

// summaryMark ends every summary. Markdown does not show it.
const summaryMark = "\n<!-- written by reask -->\n"

// check refuses flags that do not go together. It also empties a summary that is known to be
// reask's, so that a command which fails does not leave an earlier night's pass there.
func (f gateFlags) check(gated bool, inputs ...string) error {
	if f.Strict && !gated {
		return badInput{errors.New("--strict needs --gate")}
	}
	if f.Summary == "" {
		return nil
	}
	if err := checkOutput("--summary", f.Summary, inputs...); err != nil {
		return err
	}
	// Any other file may yet turn out to be an input.
	if entry, err := store.Stat(f.Summary); err == nil && entry.Size > 0 {
		const largest = 1 << 20 // of a summary
		if entry.Size > largest {
			return nil
		}
		if text, _ := store.Read(f.Summary); !bytes.HasSuffix(text, []byte(summaryMark)) {
			return nil
		}
	}
	return f.claimSummary()
}

// claimSummary empties the summary, unless it is one of the inputs.
func (f gateFlags) claimSummary(inputs ...string) error {
	if f.Summary == "" {
		return nil
	}
	if err := checkOutput("--summary", f.Summary, inputs...); err != nil {
		return err
	}
	if err := f.writeSummary("reask has not finished, so there is no verdict. Its log says why.\n"); err != nil {
		return badInput{err}
	}
	return nil
}

func (f gateFlags) writeSummary(markdown string) error {
	return store.WriteBytes(f.Summary, []byte(markdown+summaryMark))
}

// conclude prints a result and writes its summary. A gate's own error comes before any failure to do so.
func (f gateFlags) conclude(s session, value any, text, markdown string, gate error) error {
	err := s.print(value, text)
	if f.Summary != "" && err == nil {
		err = f.writeSummary(markdown)
	}
	if gate == nil {
		return err
	} else if err != nil {
		return fmt.Errorf("%w, and %s", gate, err.Error())
	}
	return gate
}

// outcome is the error, if any, with which a gate ends the command.
func outcome(gate *schemas.Gate) error {
	switch {
	case gate == nil || gate.Passed:
		return nil
	case gate.Unchecked != "" && !gate.Regressed():
		return badInput{errors.New("the gate could not compare: " + gate.Unchecked)}
	}
	return fmt.Errorf("%w: the verdict is %s", errRegression, gate.Verdict)
}

// outcomeOfRun adds the run's requirements. One that fails counts for more than a gate that could not compare.
func outcomeOfRun(results *schemas.Results) error {
	gate := outcome(results.Gate)
	if unmet := results.Unmet(); len(unmet) > 0 && !errors.Is(gate, errRegression) {
		return fmt.Errorf("%w: the %s of %s", errUnmet, unmet[0].Measure, unmet[0].System)
	}
	return gate
}
