package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"reask/models/rewriter/prompt"
)

// The questions that the benchmark of keywords has, and how often many clients ask each.
const keywordsQuestions, keywordsRounds = 2000, 10

// keywords measures reask serve with a keywords model, which needs no training and has no peer.
func (o options) keywords(ctx context.Context) error {
	questions, err := o.questions(ctx, o.Keywords, keywordsQuestions)
	if err != nil {
		return err
	}
	// In CANARD's file this sentence marks a missing answer, but in a request it is what the assistant said.
	questions = slices.DeleteFunc(questions, func(q question) bool {
		return bytes.Contains(q.body, []byte(prompt.DontKnow))
	})
	began := time.Now()
	s, err := o.startReask(ctx, o.Keywords, "", "--precision", o.Precision)
	if err != nil {
		return err
	}
	ready, rounds := time.Since(began), keywordsRounds
	one, oneErr := s.load(ctx, questions, 1)
	if one.perSecond < 1000 { // an encoder would take minutes
		rounds = 1
	}
	many, manyErr := s.load(ctx, slices.Repeat(questions, rounds), o.Clients)
	if err := errors.Join(oneErr, manyErr, s.stop()); err != nil {
		return err
	}
	requests, state := (1+rounds)*len(questions), s.command.ProcessState
	fmt.Printf("ready after %d ms\none client: a median of %.2f ms\n", ready.Milliseconds(), one.median)
	fmt.Printf("%d clients: %.0f requests a second, and a median of %.2f ms\n", o.Clients, many.perSecond, many.median)
	fmt.Printf("the server took %.2f ms of CPU time a request, start-up included, and %d MB at most\n",
		1000*(state.UserTime()+state.SystemTime()).Seconds()/float64(requests), s.peakMegabytes())
	fmt.Printf("%d of %d rewrites are those of reask rewrite\n", one.same+many.same, requests)
	return nil
}
