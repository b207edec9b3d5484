package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"reask/internal/openai/llamacpp"
	"reask/internal/source"
	"reask/internal/store"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

const seed = 1

// usualTokens is about the length of a real rewrite. A random model ends a text as soon as it may.
const usualTokens = 14

// prepare makes whatever models of a job an earlier run has not left.
func (b *bench) prepare(ctx context.Context, j job) (err error) {
	p := plan{Job: j.name, Device: b.backend.Device.String(), Precision: b.backend.Precision.String()}
	p.Program, err = os.Executable()
	if err != nil {
		return err
	}
	switch j.model {
	case gpt2:
		err = b.prepareGPT2(ctx, &p)
	case chatModel:
		err = b.prepareChat(ctx, &p)
	case t5Model:
		err = b.preparePublished(ctx, &p, b.T5Model)
	}
	if err != nil {
		return err
	}
	if j.learns {
		p.Rewriting.Prompt.Examples = nil // training takes their place
	}
	b.common[j.name] = p
	if j.rewarded { // its peers are tuned at the reader's job too
		p.Job = "reader"
		b.common[p.Job] = p
	}
	for _, name := range b.sides(j) {
		if err := b.convert(ctx, j, name); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) prepareGPT2(ctx context.Context, p *plan) (err error) {
	dir := filepath.Join(b.Out, "real")
	if b.Random {
		dir = filepath.Join(b.Out, "random")
	}
	p.Rewriter = filepath.Join(dir, "rewriter")
	p.Engines = filepath.Join(dir, "engines")
	p.Rewriting = schemas.DefaultRewriting()

	if b.Random {
		p.Rewriting.Decoding.MinTokens = usualTokens
		p.Reader = filepath.Join(dir, "reader")
		return once(dir, func(dir string) error { return b.randomise(ctx, "random", dir) })
	}
	p.Reader, err = fetch(ctx, "deepset/roberta-base-squad2")
	if err != nil {
		return err
	}
	return once(p.Rewriter, func(dir string) error { return b.teach(ctx, dir) })
}

func (b *bench) prepareChat(ctx context.Context, p *plan) error {
	if !b.Random {
		return b.preparePublished(ctx, p, b.ChatModel)
	}
	dir := filepath.Join(b.Out, "random-chat")
	if err := once(dir, func(dir string) error { return b.randomise(ctx, "random-chat", dir) }); err != nil {
		return err
	}
	err := b.preparePublished(ctx, p, dir)
	p.Rewriting.Decoding.MinTokens = usualTokens
	return err
}

// preparePublished takes a model as it is, with the settings that a user gets for it.
func (b *bench) preparePublished(ctx context.Context, p *plan, name string) (err error) {
	p.Rewriter, err = fetch(ctx, name)
	if err != nil {
		return err
	}
	p.Engines = filepath.Join(b.Out, filepath.Base(name)+"-"+store.DigestOf(p.Rewriter)[:8])
	p.Rewriting, _, err = rewriter.Describe(p.Rewriter)
	// Checks of what was written take no time, and would hide whether the sides wrote the same.
	p.Rewriting.Decoding.Keep = 0
	p.Rewriting.Decoding.Grounded = false
	p.Rewriting.Decoding.Avoid = nil
	return err
}

// convert makes the copies of a job's models that a side needs, where bench/peers looks for them.
func (b *bench) convert(ctx context.Context, j job, side string) error {
	p := b.common[j.name]
	forEngine := func(part, from, precision string) error {
		return once(filepath.Join(p.Engines, part+"-"+precision), func(dir string) error {
			return b.python(ctx, "prepare.py", part, from, dir, precision).Run()
		})
	}
	forLlama := func(kind string) error {
		return once(filepath.Join(p.Engines, "gguf-"+kind), func(dir string) error {
			return llamacpp.Convert(p.Rewriter, filepath.Join(dir, "model.gguf"), kind)
		})
	}
	precision := "fp32"
	if side == engineInt8 {
		precision = "int8"
	}
	switch {
	case side == llama:
		_, err := llamacpp.BuildNative()
		return errors.Join(err, forLlama("f16"), forLlama("bf16"))
	case side == llamaInt8:
		return forLlama("q8_0")
	case side != engine && side != engineInt8:
		return nil
	case j.name == "reader":
		return forEngine("reader", p.Reader, precision)
	case j.rewarded:
		return errors.Join(forEngine("reader", p.Reader, precision), forEngine("rewriter", p.Rewriter, precision))
	}
	return forEngine("rewriter", p.Rewriter, precision)
}

// once has fill make a folder, unless it is there.
func once(dir string, fill func(dir string) error) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	say("making %s", dir)
	draft := dir + ".part"
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o777)); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

func (b *bench) python(ctx context.Context, script string, args ...string) *exec.Cmd {
	args = append([]string{filepath.Join("bench", "peers", script)}, args...)
	command := exec.CommandContext(ctx, b.Python, args...)
	command.Stderr = os.Stderr
	return command
}

func fetch(ctx context.Context, name string) (dir string, err error) {
	model, err := source.FindModel(ctx, ".", name)
	if err != nil {
		return "", err
	}
	err = model.Fetch(ctx, nil)
	return model.Dir, err
}

// teach trains GPT-2 until its rewrites are as long and as varied as those of a user's model.
func (b *bench) teach(ctx context.Context, dir string) error {
	questions, err := readQuestions(b.Rewrites)
	if err != nil {
		return err
	}
	from, err := fetch(ctx, "openai-community/gpt2")
	if err != nil {
		return err
	}
	job := train.Job{
		Settings:   schemas.DefaultRewriterTraining(schemas.MethodSupervised),
		Seed:       seed,
		Train:      questions,
		Validation: questions[:1],
		Out:        dir,
	}
	job.Settings.Steps = 60
	return torch.Do(func() error {
		r, err := rewriter.Load(from, schemas.DefaultRewriting(), b.backend)
		if err != nil {
			return err
		}
		defer r.Free()
		_, err = r.Train(ctx, job)
		return err
	})
}

// randomise has a command of prepare.py write random models, with tokenizers that know the words of the data.
func (b *bench) randomise(ctx context.Context, command, dir string) error {
	texts := []string{"Title: Q: A: Question: Rewrite:"}
	for _, path := range []string{b.Dialogues, b.Rewrites} {
		questions, err := readQuestions(path)
		if err != nil {
			return err
		}
		for _, q := range questions {
			texts = append(texts, q.Title, q.Passage, q.Question, q.Rewrite)
		}
	}
	path := filepath.Join(dir, "texts.json")
	if err := store.WriteJSON(path, texts); err != nil {
		return err
	}
	return b.python(ctx, "prepare.py", command, path, dir).Run()
}
