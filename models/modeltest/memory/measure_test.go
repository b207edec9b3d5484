package memory

import (
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"testing"

	"reask/models/metric"
	"reask/models/reader"
	"reask/models/rewriter"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/models/train/rl"
	"reask/schemas"
)

// trial is a training run, and the steps between which the process must not grow by 5%.
type trial struct {
	reader, rewriter     string // folders
	questions            []schemas.Question
	precision            string
	batch, rewriteTokens int
	from, to             int
}

const (
	childVariable = "REASK_TEST_MEMORY_CHILD"
	peakLimit     = 8e9
)

// eachTrainer runs the trial of every trainer in a fresh process.
func eachTrainer(t *testing.T, setUp func(*testing.T) trial) {
	if trainer := os.Getenv(childVariable); trainer != "" {
		setUp(t).run(t, trainer)
		return
	}
	for _, trainer := range []string{"reader", schemas.MethodSupervised, schemas.MethodPPO} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childVariable+"="+trainer)
		output, err := child.CombinedOutput()
		if t.Logf("%s", output); err != nil {
			t.Errorf("%s: %v", trainer, err)
		} else if strings.Contains(string(output), "--- SKIP") {
			t.SkipNow()
		}
	}
}

func (c trial) run(t *testing.T, trainer string) {
	backend, err := torch.NewBackend("cpu", c.precision)
	if err != nil {
		t.Fatal(err)
	}
	job := train.Job{
		Settings: schemas.DefaultRewriterTraining(trainer), Seed: 1,
		Train: c.questions, Validation: c.questions[:2], Out: t.TempDir(),
	}
	job.Settings.Batch = c.batch
	job.Settings.Epochs = c.to
	job.Settings.Steps = c.to + 1
	job.Settings.ValidateEvery = c.to + 1
	resident := map[int]float64{}
	job.Progress = func(done, _ int) {
		if done == c.from || done == c.to {
			debug.FreeOSMemory() // where Go's collector is in its cycle is not growth
			resident[done] = Resident(os.Getpid())
		}
	}
	if err := torch.Do(func() error { return c.train(t, trainer, job, backend) }); err != nil {
		t.Fatal(err)
	}

	growth, peak := resident[c.to]/resident[c.from]-1, Peak(os.Getpid())
	t.Logf("%s in %v: %.0f MB at step %d, %.0f MB at step %d (%+.1f%%), peak %.0f MB",
		trainer, backend.Precision, resident[c.from]/1e6, c.from, resident[c.to]/1e6, c.to, 100*growth, peak/1e6)
	if measured := resident[c.from] > 0 && resident[c.to] > 0; !measured || growth >= 0.05 || peak >= peakLimit {
		t.Error("want under 5% of growth, and a peak under 8 GB")
	}
}

func (c trial) train(t *testing.T, trainer string, job train.Job, backend torch.Backend) error {
	reading, rewriting := schemas.DefaultReading(), schemas.DefaultRewriting()
	reading.History, rewriting.Decoding.MaxTokens = 1, c.rewriteTokens
	switch trainer {
	case "reader":
		r, err := reader.LoadForTraining(c.reader, reading, backend, 1)
		if err == nil {
			_, err = r.Train(t.Context(), job)
		}
		return err
	case schemas.MethodSupervised:
		r, err := rewriter.Load(c.rewriter, rewriting, backend)
		if err == nil {
			_, err = r.Train(t.Context(), job)
		}
		return err
	}
	judge, err := reader.Load(c.reader, reading, backend)
	if err != nil {
		return err
	}
	reference, err := rewriter.Load(c.rewriter, rewriting, backend)
	if err != nil {
		return err
	}
	policy, err := rewriter.Parts{Value: true}.Load(c.rewriter, rewriting, backend)
	if err == nil {
		learner := rl.Trainer{
			Job: job, Policy: policy, Reference: reference,
			Reward: reward.Of(judge, metric.F1{}), Signal: schemas.ScoreSignal,
		}
		_, err = learner.PPO(t.Context(), schemas.DefaultPPO())
	}
	return err
}
