package rewriter

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/modelfiles"
	"reask/models/modeltest/tiny"
	"reask/models/torch"
	"reask/models/train"
	"reask/schemas"
)

func TestLoRAResumesToTheSameBytesAndLeavesTheBaseAlone(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "llama", Words: words, Gain: 10})
	tiny.Narrow(t, dir)
	run := func(job train.Job, stopAt int) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		job.Settings = schemas.DefaultRewriterTraining(schemas.MethodSupervised)
		job.Train, job.Validation = followUps(32, 1), followUps(4, 2)
		job.Progress = func(done, _ int) {
			if done == stopAt {
				cancel()
			}
		}
		return torch.Do(func() error {
			r, err := Parts{LoRA: new(schemas.DefaultLoRA())}.Load(dir, brief(), torch.Reference)
			if err != nil {
				return err
			}
			defer r.Free()
			_, err = r.Train(ctx, job)
			return err
		})
	}
	whole := train.Job{Out: t.TempDir()}
	broken := train.Job{Out: t.TempDir(), Checkpoint: filepath.Join(t.TempDir(), "checkpoint")}
	if err := run(broken, 3); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	broken.Out = t.TempDir()
	if err := errors.Join(run(whole, -1), run(broken, -1)); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{modelfiles.AdapterSafetensors: whole.Out, modelfiles.Safetensors: dir} {
		got, _ := os.ReadFile(filepath.Join(broken.Out, file))
		wanted, err := os.ReadFile(filepath.Join(want, file))
		if err != nil || !slices.Equal(got, wanted) {
			t.Errorf("%s differs: %v", file, err)
		}
	}
}

func TestLoRARefusesALayerThatTheModelLacks(t *testing.T) {
	dir := tiny.Folder(t, tiny.Spec{Type: "gpt2"})
	err := torch.Do(func() error {
		lora := schemas.LoRA{Rank: 1, Alpha: 1, Targets: []string{"q_proj"}}
		_, err := Parts{LoRA: &lora}.Load(dir, brief(), torch.Reference)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "use some of c_attn, c_fc, c_proj") {
		t.Errorf("got %v", err)
	}
}
