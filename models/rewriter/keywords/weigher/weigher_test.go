package weigher_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"reask/internal/parallel"
	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models"
	"reask/models/metric"
	"reask/models/modeltest/tiny"
	"reask/models/nn/loaded"
	"reask/models/retriever"
	"reask/models/retriever/bm25"
	"reask/models/rewriter/keywords"
	"reask/models/rewriter/keywords/weigher"
	"reask/models/torch"
	"reask/models/train"
	"reask/models/train/reward"
	"reask/schemas"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// language has the messages of the positive control. The first question names a ship, and the answer three ports.
// A follow-up asks about the ship or about the last port, and names neither.
type language struct {
	opening, answer string
	followUps       [2]string
}

var (
	english = language{
		"Tell me about %s.", "It sails from %s by way of %s to %s.",
		[2]string{"How old is she?", "How deep is the water there?"},
	}
	german = language{
		"Erzähl mir etwas über %s.", "Sie fährt von %s über %s nach %s.",
		[2]string{"Wie alt ist sie?", "Wie tief ist das Wasser dort?"},
	}
)

// control returns a set of 160 training and 40 validation dialogues, and 40 more to test on.
func control(t *testing.T, l language) (set weigher.Set, test []schemas.Question) {
	var passages []schemas.Passage
	var questions []schemas.Question
	for i := range 240 {
		var names []any
		for j := range 4 {
			name := fmt.Sprint("N", 1000+4*i+j)
			names, passages = append(names, name), append(passages, schemas.Passage{ID: name, Text: name})
		}
		turn := schemas.Turn{ID: fmt.Sprint(i), DialogueID: fmt.Sprint(i), Question: l.followUps[i%2]}
		turn.Judgements = []schemas.Judgement{{Passage: names[i%2*3].(string), Grade: 1}}
		said := schemas.Exchange{
			Question: fmt.Sprintf(l.opening, names[0]), Answer: fmt.Sprintf(l.answer, names[1:]...),
		}
		questions = append(questions, schemas.Question{Turn: turn, History: []schemas.Exchange{said}})
	}
	index, err := bm25.BuildInMemory(t.Context(), retriever.Each(passages), 0.9, 0.4)
	must(t, err)
	search := models.SearchFunc(func(ctx context.Context, request models.Request) (models.Found, error) {
		hits, err := index.Search(ctx, request.Texts(), request.Depth)
		return request.Among(hits), err
	})
	set = weigher.Set{Train: questions[:160], Validation: questions[160:200], Index: index}
	set.Reward = reward.Of(retriever.Consumer{Retriever: search}, metric.NDCG{})
	return set, questions[200:]
}

func shuffled(questions []schemas.Question) []schemas.Question {
	mixed := slices.Clone(questions)
	for i, from := range seeded.Stream(1, "placebo").Perm(len(mixed)) {
		mixed[i].Judgements = questions[from].Judgements
	}
	return mixed
}

func newJob(t *testing.T, epochs int, rate float64) train.Job {
	settings := schemas.DefaultRankingTraining(false)
	settings.Epochs, settings.Patience, settings.LearningRate = epochs, epochs, rate
	settings.Batch, settings.ValidateEvery, settings.Dropout = 40, 1000, 0
	return train.Job{Settings: settings, Seed: 1, Out: t.TempDir()}
}

func fit(
	ctx context.Context, job train.Job, start *keywords.Model, encoder *weigher.Encoder, sets ...weigher.Set,
) (steps []schemas.Step, err error) {
	err = torch.Do(func() error {
		m, err := weigher.New(start.Extended(weigher.Usage(sets)), encoder, torch.Reference)
		if err != nil {
			return err
		}
		defer m.Free()
		steps, err = m.Train(ctx, job, sets, schemas.Forms)
		return err
	})
	return steps, err
}

// open opens a folder as a stage does.
func open(t *testing.T, dir string) models.Rewriter {
	env := loaded.LocalEnv(torch.Reference)
	rewriter, err := weigher.Spec{Model: models.FileAt(dir)}.OpenRewriter(env)
	must(t, err)
	t.Cleanup(func() {
		loaded.DeviceOf(env).Lease.Release()
		tiny.Do(t, loaded.FreeIdle)
	})
	return rewriter
}

func score(t *testing.T, set weigher.Set, rewriter models.Rewriter, questions []schemas.Question) float64 {
	var step schemas.Step
	must(t, set.Reward.Validate(t.Context(), rewriter, questions, &step))
	return *step.ValidationScore
}

func builtIn(t *testing.T) *keywords.Model {
	m, err := keywords.BuiltIn()
	must(t, err)
	return m
}

func TestThePositiveControlPassesAndFailsOnShuffledJudgements(t *testing.T) {
	set, test := control(t, english)
	placebo := set
	placebo.Train, placebo.Validation = shuffled(set.Train), shuffled(set.Validation)
	var scores []float64
	for _, learnt := range []weigher.Set{set, placebo} {
		job := newJob(t, 10, 0.005)
		_, err := fit(t.Context(), job, keywords.Untrained(1), nil, learnt)
		must(t, err)
		scores = append(scores, score(t, set, open(t, job.Out), test))
	}
	// Finding the four names in any order scores (1 + 0.63 + 0.5 + 0.43) / 4, or 64. Without regard to the
	// follow-up, the best order scores (1 + 0.63) / 2, or 82.
	if scores[0] < 99 || scores[1] > 85 {
		t.Errorf("real judgements give %.1f, and shuffled ones %.1f", scores[0], scores[1])
	}
}

// checkLearns trains the built-in model on the control in a language that it does not know.
func checkLearns(t *testing.T, l language, encoder *weigher.Encoder, job train.Job) {
	set, test := control(t, l)
	_, err := fit(t.Context(), job, builtIn(t), encoder, set)
	must(t, err)
	before, err := keywords.Default().OpenRewriter(models.LocalEnv())
	must(t, err)
	for trained, rewriter := range map[bool]models.Rewriter{false: before, true: open(t, job.Out)} {
		rewrites, err := rewriter.Rewrite(t.Context(), schemas.Queries(test[:1]))
		must(t, err)
		got := score(t, set, rewriter, test)
		t.Logf("trained %v: %.1f", trained, got)
		if (got > 95) != trained || rewrites[0].Keywords.Unfamiliar == trained {
			t.Errorf("trained %v: it scores %.1f, and gives %+v", trained, got, rewrites[0].Keywords)
		}
	}
}

func TestItLearnsAnotherLanguage(t *testing.T) { checkLearns(t, german, nil, newJob(t, 10, 0.005)) }

func conversations(t *testing.T) []*keywords.Conversation {
	set, _ := control(t, english)
	queries := append(schemas.Queries(set.Train[:3]), schemas.Query{Question: "Is it?"}, schemas.Query{
		Title: "Silver Gull", Question: "And who was her captain, when she sank?", History: set.Train[5].History,
	})
	return parallel.Map(queries, keywords.Read)
}

func checkClose(t *testing.T, got, want [][]float32) {
	t.Helper()
	for i := range want {
		near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }
		if !slices.EqualFunc(got[i], want[i], near) {
			t.Errorf("conversation %d weighs %v, want %v", i, got[i], want[i])
		}
	}
}

func weigh(
	t *testing.T, from *keywords.Model, encoder *weigher.Encoder, all []*keywords.Conversation,
) (weights [][]float32) {
	tiny.DoClean(t, func() error {
		m, err := weigher.New(from, encoder, torch.Reference)
		if err != nil {
			return err
		}
		defer m.Free()
		weights, err = m.Weigh(t.Context(), all)
		return err
	})
	return weights
}

func TestTensorsWeighAsPlainGoAndNeitherNewWordsNorANewEncoderChangeThat(t *testing.T) {
	all := conversations(t)
	want, err := builtIn(t).WeighAll(t.Context(), all)
	must(t, err)
	checkClose(t, weigh(t, builtIn(t), nil, all), want)

	set, _ := control(t, english)
	longer := builtIn(t).Extended(weigher.Usage([]weigher.Set{set}))
	if !slices.Contains(longer.Common[len(builtIn(t).Common):], "sails") {
		t.Errorf("it learnt the words %v", longer.Common[len(builtIn(t).Common):])
	}
	encoder := &weigher.Encoder{Dir: tiny.Folder(t, tiny.Spec{Type: "bert"}), Encoding: schemas.DefaultEncoding()}
	checkClose(t, weigh(t, longer, encoder, all), want)
}

func TestATrainedEncoderCountsAndWeighsABatchAsItWeighsEachAlone(t *testing.T) {
	defer torch.ImitateGPU(tiny.GPUMemory)()
	set, _ := control(t, english)
	job, all := newJob(t, 4, 0.001), conversations(t)
	dir := tiny.Folder(t, tiny.Spec{Type: "distilbert", Gain: 5})
	encoder := &weigher.Encoder{Dir: dir, Encoding: schemas.Encoding{Layers: 1, Tokens: 48}}
	_, err := fit(t.Context(), job, builtIn(t), encoder, set)
	must(t, err)
	m, err := keywords.Load(job.Out)
	must(t, err)
	together := weigh(t, m, weigher.OwnEncoder(m, job.Out), all)
	for i := range all {
		checkClose(t, weigh(t, m, weigher.OwnEncoder(m, job.Out), all[i:i+1]), together[i:i+1])
	}
	if without := m.Weigh(all[0]); math.Abs(float64(slices.Max(without)-slices.Max(together[0]))) < 0.01 {
		t.Errorf("the encoder changes nothing: %v", without)
	}
}

func TestAModelThatTrainingSpoilsIsNotHandedOver(t *testing.T) {
	set, test := control(t, english)
	set.Train = shuffled(set.Train)
	job := newJob(t, 2, 0.1)
	steps, err := fit(t.Context(), job, builtIn(t), nil, set)
	must(t, err)
	if slices.ContainsFunc(steps, func(step schemas.Step) bool { return step.Kept }) {
		t.Error("a step was kept")
	}
	kept, err := keywords.Load(job.Out)
	must(t, err)
	c := keywords.Read(test[0].Query())
	checkClose(t, [][]float32{kept.Weigh(c)}, [][]float32{builtIn(t).Weigh(c)})
}

func TestInterruptedTrainingOnTwoSetsResumesToTheSameFiles(t *testing.T) {
	first, _ := control(t, english)
	second, _ := control(t, german) // which has the same ids
	whole, parted := newJob(t, 1, 0.01), newJob(t, 1, 0.01)
	_, err := fit(t.Context(), whole, keywords.Untrained(1), nil, first, second)
	must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	parted.Checkpoint, parted.Every = filepath.Join(t.TempDir(), "checkpoint"), time.Hour
	var begun []int
	parted.Progress = func(done, _ int) {
		if begun = append(begun, done); done == 4 {
			cancel()
		}
	}
	if _, err := fit(ctx, parted, keywords.Untrained(1), nil, first, second); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	_, err = fit(t.Context(), parted, keywords.Untrained(1), nil, first, second)
	must(t, err)
	if len(begun) != 8 {
		t.Errorf("it took the steps %v, want each of eight once", begun)
	}
	for _, name := range []string{"model.safetensors", keywords.SettingsFile} {
		got, err := store.Digest(filepath.Join(parted.Out, name))
		must(t, err)
		if want, _ := store.Digest(filepath.Join(whole.Out, name)); got != want {
			t.Errorf("%s differs", name)
		}
	}
}
