package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"reask/internal/store"
	"reask/models/modeltest/memory"
	"reask/models/rewriter/prompt"
	"reask/models/torch"
)

// side is how one side did at a job.
type side struct {
	Setting setting `json:"setting"`
	Laps    []lap   `json:"laps"`
	Memory  float64 `json:"memory"` // the most that was resident, in bytes

	command *exec.Cmd
	orders  io.WriteCloser
	answers *json.Decoder
}

// race times a job.
func (b *bench) race(ctx context.Context, j job) (r row, err error) {
	names := b.sides(j)
	p, err := b.plan(j)
	if err != nil {
		return r, err
	}
	for _, name := range names {
		p.Settings[name], err = b.setting(ctx, j, name)
		if err != nil {
			return r, err
		}
	}
	path := filepath.Join(b.Out, "plan.json")
	if err := store.WriteJSON(path, p); err != nil {
		return r, err
	}

	r = row{Job: j.name, Questions: len(p.Rounds[len(p.Rounds)-1]), Trial: len(p.Trial), Sides: map[string]*side{}}
	for _, name := range names {
		s := &side{Setting: p.Settings[name], command: b.python(ctx, "peer.py", "serve", name, path)}
		if name == ours || name == oursInt8 {
			s.command = exec.CommandContext(ctx, p.Program, "--serve", path, "--side", name)
		}
		if err := s.start(); err != nil {
			return r, fmt.Errorf("%s: %w", name, err)
		}
		defer s.stop()
		r.Sides[name] = s
	}
	for round := range p.Rounds {
		if err := b.timeRound(&r, p, round); err != nil {
			return r, err
		}
	}
	return r, nil
}

// timeRound has each side take its turn, and then measures the machine's peak. Round 0 is not counted.
func (b *bench) timeRound(r *row, p plan, round int) error {
	for _, name := range r.names() {
		s := r.Sides[name]
		lap, err := s.round()
		if err != nil {
			return fmt.Errorf("%s stopped: %w", name, err)
		}
		if p.Rewriting.Prompt.Chat {
			for i, reply := range lap.Outputs { // as reask has done with its own
				lap.Outputs[i] = prompt.Reply(p.Rounds[round][i].Question, reply)
			}
		}
		if round > 0 {
			s.Laps = append(s.Laps, lap)
			say("%s, round %d: %s takes %.3f s", r.Job, round, name, lap.Seconds)
		}
		b.settle()
	}
	err := torch.Do(func() error {
		r.Peak = max(r.Peak, fastestProduct(b.backend))
		return nil
	})
	if err != nil {
		return err
	}
	b.settle()
	return nil
}

// settle waits for the threads of the side that has just worked on the CPU, which spin for a while before they sleep.
func (b *bench) settle() {
	if !b.backend.Device.IsGPU() {
		time.Sleep(300 * time.Millisecond)
	}
}

// setting gives how a side does a job.
func (b *bench) setting(ctx context.Context, j job, name string) (setting, error) {
	switch name {
	case ours:
		return setting{Precision: b.backend.PrecisionName()}, nil
	case oursInt8:
		return setting{Precision: "int8"}, nil
	case plain:
		return setting{Precision: "fp32", Batch: defaultBatch, ReadBatch: defaultBatch}, nil
	}
	return b.tune(ctx, j, name)
}

// firstTry is where the search for a peer's setting starts, as far as bench/peers does not choose that.
func (b *bench) firstTry(ctx context.Context, j job, peer string, trial int) (setting, error) {
	switch {
	case j.rewarded:
		reading, err := b.tune(ctx, jobNamed("reader"), peer)
		return setting{ReadBatch: reading.Batch}, err
	case peer == llamaInt8:
		return b.tune(ctx, j, llama)
	case j.trial > 0:
		return setting{Batch: max(1, trial/2)}, nil
	}
	return setting{}, nil
}

// tune finds a peer's best setting, or reads the one stored for this machine.
func (b *bench) tune(ctx context.Context, j job, peer string) (s setting, err error) {
	p, err := b.plan(j)
	if err != nil {
		return s, err
	}
	s, err = b.firstTry(ctx, j, peer, len(p.Trial))
	if err != nil {
		return s, err
	}
	p.Settings[peer] = s
	conditions := []any{machine(b.backend.Device), p.Precision, b.Random, len(p.Trial)}
	if j.model != gpt2 {
		conditions = append(conditions, p.Rewriter, p.Rewriting)
	}
	path := filepath.Join(b.Out, "tuned", store.DigestOf(conditions)[:12], j.name+"-"+peer+".json")
	if err := store.ReadJSON(path, &s); !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	planPath := filepath.Join(b.Out, "plan.json")
	if err := store.WriteJSON(planPath, p); err != nil {
		return s, err
	}
	output, err := b.python(ctx, "peer.py", "tune", peer, planPath).Output()
	if err == nil {
		err = json.Unmarshal(output, &s)
	}
	if err != nil {
		return s, fmt.Errorf("tuning %s: %w", peer, err)
	}
	return s, store.WriteJSON(path, s)
}

func (s *side) start() (err error) {
	s.command.Stderr = os.Stderr
	s.orders, err = s.command.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := s.command.StdoutPipe()
	if err != nil {
		return err
	}
	s.answers = json.NewDecoder(answers)
	return s.command.Start()
}

func (s *side) round() (l lap, err error) {
	if _, err := io.WriteString(s.orders, "\n"); err != nil {
		return l, err
	}
	err = s.answers.Decode(&l)
	s.Memory = memory.Peak(cmp.Or(l.Server, s.command.Process.Pid))
	return l, err
}

func (s *side) stop() {
	_ = s.command.Process.Kill() // it may have ended
	_ = s.command.Wait()
}

// fastestProduct is in operations a second. It tries libtorch's plain product and the
// packed one, in the shapes of an encoder and a large square, and trusts the best of several.
func fastestProduct(backend torch.Backend) (rate float64) {
	ones := func(rows, columns int) *torch.Tensor {
		return backend.Device.Zeros(backend.Precision, rows, columns).Offset(1)
	}
	repeats := 2
	if backend.Device != torch.CPU {
		repeats = 100
	}
	for _, shape := range [][3]int{{512, 768, 3072}, {512, 3072, 768}, {2048, 768, 3072}, {2048, 2048, 2048}} {
		x, weight := ones(shape[0], shape[1]), ones(shape[2], shape[1])
		packed := weight.Packed()
		products := []func(){
			func() { x.Linear(packed, nil) },
			func() { x.MatMul(weight.Transpose(0, 1)) },
		}
		for _, multiply := range products {
			for range 3 {
				start := time.Now()
				for range repeats {
					torch.Scope(multiply)
				}
				ones(1, 1).Item() // waits for a GPU
				rate = max(rate, 2*float64(repeats*shape[0]*shape[1]*shape[2])/time.Since(start).Seconds())
			}
		}
	}
	return rate
}
