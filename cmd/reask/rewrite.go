package main

import (
	"reask/internal/store"
	"reask/models/exported"
	"reask/models/system"
	"reask/schemas"
)

// rewriterFlags are what rewrite and serve share.
type rewriterFlags struct {
	Rewriter string `placeholder:"MODEL" help:"A folder, a name on the Hugging Face hub, or keywords (default: ${rewriter})."`
	Form     string `placeholder:"FORM" help:"How keywords are written: mixed, repeated or appended (default: as they were trained)."`
	KeyEnv   string `placeholder:"VARIABLE" help:"The variable with the key for an exported folder's service."`
	Template string `group:"Prompt" placeholder:"TEXT" help:"The prompt of a model that was trained elsewhere, with {question} and perhaps {history}."`
	Title    string `group:"Prompt" placeholder:"TEXT" help:"How {history} lays out each {title}."`
	Turn     string `group:"Prompt" placeholder:"TEXT" help:"How {history} lays out each earlier {question} and {answer}."`
}

func (f rewriterFlags) options(s session, device, precision string) exported.Options {
	return exported.Options{
		Device: device, Precision: precision, KeyEnv: f.KeyEnv, Form: f.Form,
		Template: f.Template, Title: f.Title, Turn: f.Turn,
		Download: s.progress.download,
	}
}

type rewriteCommand struct {
	rewriterFlags
	predictFlags
}

func (rewriteCommand) Help() string {
	return examples("reask rewrite --data chats.jsonl --out rewrites.jsonl",
		"reask rewrite --rewriter keywords --data chats.jsonl --out queries.jsonl",
		"reask rewrite --rewriter google/flan-t5-base --data dialogues.csv --out rewrites.jsonl")
}

func (c rewriteCommand) Run(s session) error {
	dialogues, err := c.read(s)
	if err != nil {
		return err
	}
	if err := checkOutput("--out", c.Out, c.Data); err != nil {
		return err
	}
	parts, err := exported.Load(s.ctx, c.Rewriter, c.options(s, c.Device, c.Precision))
	if err != nil {
		return badInput{err}
	}
	if err := checkOutput("--out", c.Out, parts.Files...); err != nil {
		return err
	}
	ready := system.System{Rewriter: parts.Rewriter()}
	return c.predict(s, "rewrite", ready, parts.Backend, dialogues, store.EncodeLines[schemas.Prediction])
}
