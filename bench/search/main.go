// Search races package bm25 against bm25s on real corpora and on a generated one, and prints a Markdown table.
// Run it from the repository's root. It fails if the two sides' rankings disagree.
//
// Both sides read the same text file and tokenise inside their times, and each time is the least of several.
// Our index time includes writing and opening the file, and each of our searches starts on a newly opened index.
//
// In its timed runs bm25s finds words by its own regular expression, which is less work than ours and gives fewer
// terms. The rankings are compared in a further run, which is not timed, and in which it is given our terms.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/alecthomas/kong"
)

const (
	k1    = 0.9
	b     = 0.4
	depth = 100
)

// The files of a prepared folder, which bm25s_peer.py names too.
const (
	corpusFile  = "corpus.tsv" // an id, a tab and a text on each line
	queriesFile = "queries.json"
	oursFile    = "ours.json"
	theirsFile  = "theirs.json"
)

type options struct {
	Data     string        `env:"REASK_TEST_DATA" default:"../shared/data" help:"The folder of real data."`
	Passages int           `default:"1000000" help:"The size of the generated corpus; 0 leaves it out."`
	Queries  int           `default:"2000" help:"How many of the real queries search the generated corpus."`
	Seed     uint64        `default:"1" help:"Of the generated corpus and its queries."`
	Repeat   time.Duration `default:"1s" help:"Each measurement is repeated until this much time has passed."`

	Folder string `hidden:"" help:"Measure our side on this prepared folder."`
}

func main() {
	var o options
	command := kong.Parse(&o)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if o.Folder != "" {
		command.FatalIfErrorf(measure(ctx, o.Folder, o.Repeat))
		return
	}
	command.FatalIfErrorf(o.race(ctx))
}

func (o options) race(ctx context.Context) (err error) {
	if o.Passages < 0 || o.Queries < 1 {
		return errors.New("set --passages to 0 or more, and --queries to 1 or more")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reask-search-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	folders, err := o.prepare(dir)
	if err != nil {
		return err
	}

	for _, folder := range folders {
		fmt.Fprintln(os.Stderr, "reask:", filepath.Base(folder))
		if err := run(ctx, self, "--folder", folder, "--repeat", o.Repeat.String()); err != nil {
			return err
		}
	}
	fmt.Fprintln(os.Stderr, "bm25s: all corpora")
	args := []string{"bench/search/bm25s_peer.py"}
	for _, setting := range []any{k1, b, depth, o.Repeat.Seconds()} {
		args = append(args, fmt.Sprint(setting))
	}
	if err := run(ctx, "bench/search/python.sh", append(args, folders...)...); err != nil {
		return err
	}
	return report(ctx, os.Stdout, folders)
}

func run(ctx context.Context, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return nil
}
