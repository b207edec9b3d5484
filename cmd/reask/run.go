package main

import (
	"errors"
	"fmt"
	"time"

	"reask/internal/report"
	"reask/internal/runs"
	"reask/internal/store"
	"reask/pipelines"
	"reask/pipelines/config"
	"reask/pipelines/run"
	"reask/schemas"
	"reask/transforms"
)

type outFlag struct {
	Out string `default:"out" placeholder:"DIR" help:"The folder for stages and results (default: ${default})."`
}

type experimentFlags struct {
	Experiment string `arg:"" help:"The experiment's YAML file."`
	outFlag
	Set []string `sep:"none" placeholder:"KEY=VALUE" help:"Override a key with YAML, as in seed=2, or remove it with null. Paths start from the current folder. Repeatable."`
}

// asking says how much of what is stored a command asks for again.
type asking struct {
	checks   bool // a gate or a pin asks the services of the tests again
	requires bool // so does a whole run, if its experiment has requirements
	refresh  bool // a judge of passages is asked again too
	labels   bool // the command only pools results, for people to grade
}

func (a asking) round(file *config.File, out string) schemas.Round {
	switch {
	case a.refresh:
		return run.RefreshedRound(out)
	case a.checks, a.requires && len(file.Require.Entries) > 0:
		return run.Round(out)
	}
	return run.LatestRound(out)
}

func (f experimentFlags) load(s session, a asking) (*pipelines.Graph, error) {
	if _, err := store.Abs(f.Out); err != nil {
		return nil, badInput{fmt.Errorf("--out %s: %w", f.Out, err)}
	}
	file, err := config.Read(f.Experiment, f.Set)
	if err != nil {
		return nil, badInput{err}
	}
	settings := transforms.Settings{Round: a.round(file, f.Out), Labelling: a.labels, Download: s.progress.download}
	graph, err := pipelines.Build(s.ctx, file, settings)
	if err != nil {
		return nil, badInput{err}
	}
	for _, note := range graph.Notes {
		s.progress.say(note)
	}
	return graph, nil
}

type deviceFlag struct {
	Device string `default:"auto" help:"Where models run: cpu, cuda:N, or auto for the first GPU if there is one."`
}

type runCommand struct {
	experimentFlags
	deviceFlag
	Until           string        `placeholder:"STAGE" help:"Stop after a stage or a kind of stage, such as finetune, and leave results.json alone."`
	CheckpointEvery time.Duration `default:"10m" placeholder:"TIME" help:"How often training saves a checkpoint; 0s is every step (default: ${default})."`
	Shards          int           `placeholder:"N" help:"The most pieces of a stage, which changes no result (default: one for 16 dialogues, or 256 on a GPU)."`
	Gate            string        `placeholder:"RUN" help:"Exit with 3 if a system is worse than in this pin, id or folder."`
	gateFlags
	Pin     string `placeholder:"NAME" help:"Name this run for later gates, unless it fails."`
	History string `placeholder:"DIR" help:"The history to add this run to (default: history in --out)."`
	Refresh bool   `help:"Ask every service of the tests again, the judge too."`
	Details bool   `help:"Print every table, and what its terms mean."`
	runnerFlags
}

func (runCommand) Help() string {
	return examples("reask run experiment.yaml", "reask run experiment.yaml --set seed=2 --until split",
		"reask run experiment.yaml --pin production",
		"reask run experiment.yaml --gate production --summary summary.md")
}

func (c runCommand) Run(s session) error {
	if c.Shards < 0 || c.CheckpointEvery < 0 {
		return badInput{errors.New("--shards and --checkpoint-every cannot be negative")}
	}
	if c.Until != "" && c.Gate+c.Pin+c.History != "" {
		return badInput{errors.New("--gate, --pin and --history need a whole run: remove --until")}
	}
	stored := append(runs.StoredIn(c.Out), c.Experiment, c.History)
	if c.Gate != "" && store.Exists(c.Gate) {
		stored = append(stored, runs.StoredIn(c.Gate)...)
	}
	if err := c.check(c.Gate != "", stored...); err != nil {
		return err
	}
	graph, err := c.load(s, asking{checks: c.Gate+c.Pin != "", requires: c.Until == "", refresh: c.Refresh})
	if err != nil {
		return err
	}
	if err := c.claimSummary(graph.Inputs()...); err != nil {
		return err
	}
	options := run.Options{
		Out: c.Out, Until: c.Until, Device: c.Device, Shards: c.Shards,
		CheckpointEvery: max(c.CheckpointEvery, 1), // so that 0 is after every step
		Gate:            c.Gate, Strict: c.Strict, Pin: c.Pin, History: c.History,
		Progress: s.progress.update, Say: s.progress.say,
	}
	if err := c.configure(&options, graph.Experiment.Dataflow); err != nil {
		return badInput{err}
	}
	results, err := run.Run(s.ctx, graph, options)
	if d, detached := errors.AsType[run.Detached](err); detached {
		return s.print(map[string]any{"job": d.Job, "state": d.State, "link": d.Job.Link()},
			fmt.Sprintf("the job is %s: %s\nThe same command collects its results, and without --detach follows it.\n",
				d.State, d.Job.Link()))
	} else if err != nil {
		return err
	}
	s.progress.close()
	reused := cached(results.Stages)
	s.progress.say(fmt.Sprintf("%d stages ran, %d were cached", len(results.Stages)-reused, reused))
	page := report.Of(results)
	text, warnings := page.Screen(), page.UnshownWarnings()
	if c.Details {
		text = page.String()
	}
	if s.json {
		warnings = page.Warnings
	}
	for _, warning := range warnings {
		s.progress.say("warning: " + warning)
	}
	if c.Until == "" {
		s.progress.say("wrote " + store.Join(c.Out, report.ResultsFile) + " and " + store.Join(c.Out, report.PageFile))
	}
	return c.conclude(s, results, text, page.Summary(), outcomeOfRun(results))
}

type planCommand struct {
	experimentFlags
	Gate    string `placeholder:"RUN" help:"Plan a gated or pinned run."`
	Refresh bool   `help:"Plan a refreshed run."`
}

func (planCommand) Help() string { return examples("reask plan experiment.yaml --set scale=0.1") }

func (c planCommand) Run(s session) error {
	graph, err := c.load(s, asking{checks: c.Gate != "", requires: true, refresh: c.Refresh})
	if err != nil {
		return err
	}
	stages, err := run.Plan(graph, c.Out)
	if err != nil {
		return badInput{err}
	}
	text := fmt.Sprintf("%v\n%d of %d stages are cached in %s\n",
		report.PlanTable(stages), cached(stages), len(stages), c.Out)
	requests := 0
	for _, stage := range stages {
		requests += stage.Requests
	}
	if len(graph.Access) > 0 {
		text += fmt.Sprintf("a run will send at most %d requests to endpoints and search servers, "+
			"not counting retries\n", requests)
	}
	text += forecast(stages)
	notes := append([]string{}, graph.Notes...)
	return s.print(map[string]any{"name": graph.Name, "stages": stages, "requests": requests, "notes": notes}, text)
}

// forecast has a line for each stage that will ask a judge about passages.
func forecast(stages []schemas.PlannedStage) (text string) {
	for _, stage := range stages {
		if stage.Likely == nil {
			continue
		}
		cost := "; give the judge a price to see their cost"
		if stage.Likely.Cost != nil {
			cost = fmt.Sprintf(", at a cost of about %.3g", *stage.Likely.Cost)
		}
		text += fmt.Sprintf("%s will probably send %d requests to the judge, with %d tokens%s\n",
			report.Printable(stage.Name), stage.Likely.Requests, stage.Likely.Tokens, cost)
	}
	return text
}

func cached(stages []schemas.PlannedStage) (count int) {
	for _, stage := range stages {
		if stage.Cached {
			count++
		}
	}
	return count
}
