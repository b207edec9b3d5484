// Reask tells whether rewriting questions helps a conversational QA system, and trains the rewriter.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"reask/internal/hub"
	"reask/internal/report"
	"reask/internal/serve"
	"reask/internal/store"
	"reask/pipelines"
	"reask/runners"
	"reask/schemas"
)

// Exit statuses.
const (
	exitFailed     = 1
	exitBadInput   = 2
	exitRegression = 3
)

type commands struct {
	Init       initCommand       `cmd:"" help:"Write a first experiment file for your data."`
	Run        runCommand        `cmd:"" help:"Run the stages of an experiment that are not yet done."`
	Plan       planCommand       `cmd:"" help:"Check an experiment, and show what a run would do."`
	Label      labelCommand      `cmd:"" help:"Write what the systems find as a blind sheet, for people to grade."`
	Inspect    inspectCommand    `cmd:"" help:"Describe a data file, or something that a run stored."`
	Score      scoreCommand      `cmd:"" help:"Score answers or search results, as the official scorers do."`
	Answer     answerCommand     `cmd:"" help:"Answer the questions of a data file with a reader."`
	Rewrite    rewriteCommand    `cmd:"" help:"Rewrite the questions of a data file with a rewriter."`
	Search     searchCommand     `cmd:"" help:"Search a corpus for the questions of a data file."`
	Compare    compareCommand    `cmd:"" help:"Say whether one run, or one file of answers or search results, is better than another."`
	Export     exportCommand     `cmd:"" help:"Write a rewriter as a folder with a model card."`
	Serve      serveCommand      `cmd:"" help:"Rewrite questions over HTTP, for an assistant in production."`
	GC         gcCommand         `cmd:"" name:"gc" help:"List, and on request remove, what no kept run uses."`
	Doctor     doctorCommand     `cmd:"" help:"Show libtorch and the devices, and check that they compute correctly."`
	Completion completionCommand `cmd:"" help:"Print what a shell needs to complete reask's commands and flags."`

	JSON    bool             `help:"Print the result as JSON."`
	Version kong.VersionFlag `help:"Print the version."`
}

// session is what every command is given.
type session struct {
	ctx      context.Context
	json     bool
	progress *progress
}

// print writes a command's result to stdout: the value as JSON, or else the text.
func (s session) print(value any, text string) error {
	s.progress.close()
	if s.json {
		return store.EncodeJSON(os.Stdout, value)
	}
	_, err := fmt.Print(text)
	return err
}

// badInput marks an error that the user mends by changing what they gave.
type badInput struct{ error }

func (b badInput) Unwrap() error { return b.error }

func main() {
	runners.ServeIfWorker()
	os.Exit(execute())
}

func execute() int {
	var cli commands
	parser := kong.Must(&cli, kong.Name("reask"),
		kong.Description("Find out whether rewriting questions helps your assistant search or answer, "+
			"and train the rewriter.\n\n"+
			examples("reask init chats.jsonl --corpus docs.jsonl", "reask run experiment.yaml")),
		helpVariables())
	kongplete.Complete(parser) // which ends the process if a shell has called it to complete a word
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "reask: %v (see reask --help)\n", err)
		return exitBadInput
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	progress := newProgress()
	s := session{hub.WithNotices(ctx, progress.say), cli.JSON, progress}
	err = command.Run(s)
	s.progress.close()
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, "reask: interrupted")
		return exitFailed
	}
	fmt.Fprintln(os.Stderr, "reask:", report.Printable(err.Error()))
	return statusOf(err)
}

func statusOf(err error) int {
	_, bad := errors.AsType[badInput](err)
	_, refused := errors.AsType[pipelines.Refusal](err)
	_, offline := errors.AsType[*net.OpError](err)
	if errors.Is(err, errRegression) || errors.Is(err, errUnmet) {
		return exitRegression
	}
	if (bad || refused) && !offline && !hub.Busy(err) {
		return exitBadInput
	}
	return exitFailed
}

// helpVariables fills in the variables that the flags' texts name.
func helpVariables() kong.Vars {
	return kong.Vars{
		"version": version(), "rewriter": schemas.DefaultRewriter,
		"queue": fmt.Sprint(serve.DefaultQueue), "timeout": serve.DefaultTimeout.String(),
	}
}
