package transforms

import (
	"cmp"
	"context"
	"path"

	"reask/internal/metrics"
	"reask/internal/store"
	"reask/models"
	"reask/models/rewriter/route"
	"reask/schemas"
	"reask/transforms/stage"
)

// Routed is a rewriter that is asked only what a router sends it.
type Routed struct {
	Name     string
	Router   Model // a stage, or a file from outside
	Rewriter Rewriter
}

// File names the router's file in a spec.
func (r Routed) File() models.File { return models.FileOf(r.Router.Input, schemas.RouterFile) }

// Deployed implements Rewriter.
func (r Routed) Deployed() models.RewriterSpec {
	if r.Rewriter == nil || r.Rewriter.Deployed() == nil {
		return nil
	}
	return route.Spec{Router: r.File(), Rewriter: models.Store(r.Rewriter.Deployed())}
}

// on takes each turn of a test from the predictions without a rewriter or from those with it. A plot of the router
// needs both, and other systems mostly have them.
func (r Routed) on(s Scope, part Part) rewriting {
	inner := rewritingOf(s, r.Rewriter, part)
	routed := rewriting{name: r.Name, origin: inner.origin}
	routed.spec = route.Spec{Router: r.File(), Rewriter: models.Store(inner.spec)}
	if s.shares {
		routed.among = []alternative{{"never", nil}, {"always", r.Rewriter}}
	}
	return routed
}

// Route learns which turns gain from a rewriter, by a consumer's scores with and without it.
func Route(s Scope, settings schemas.Route, rewriter Rewriter, consumer Consumer, data *Data) Routed {
	if rewriter == nil {
		s.Failf("from", "a router needs a rewriter to send turns to: name one")
	}
	if s.Failed() || s.Refuse("data", CheckReward(consumer, data)) {
		return Routed{}
	}
	task := RouteTask{Route: settings, Part: data.Reward().Name}
	inputs := stage.Inputs{schemas.DataInput: data.Reward().Ref()}
	for _, part := range []Part{data.Reward(), data.Validation()} {
		for _, side := range []alternative{{asked, nil}, {rewritten, rewriter}} {
			role := path.Join(part.Name, side.name)
			own := s.Named(path.Join(s.name, role)).Choosing()
			scores := Evaluate(own, MetricOf(consumer), Predict(own, side.rewriter, consumer, part), part)
			inputs[role] = scores.Ref
			task.Metric = scores.MetricName()
		}
	}
	routed := Routed{Name: cmp.Or(s.name, "routed"), Router: Model{Ref: s.Add(task, inputs)}, Rewriter: rewriter}
	s.Deploy(routed.Name, routed)
	return routed
}

// LoadRouter is a router's file from outside, before a rewriter.
func LoadRouter(s Scope, location string, rewriter Rewriter) Routed {
	file := FindFile(s, "from", location)
	if !s.Failed() {
		_, err := route.Read(file.Input.Path)
		s.Refuse("from", err)
	}
	return Routed{Name: cmp.Or(s.name, "routed"), Router: file, Rewriter: rewriter}
}

// The two sides of a part, which name the inputs of the tasks below.
const (
	asked     = "asked"
	rewritten = "rewritten"
)

// RewrittenScores is the role of the input through which an earlier release's route stage leads to its rewriter.
const RewrittenScores = schemas.ValidationPart + "/" + rewritten

// RouteTask is the task of Route.
type RouteTask struct {
	Route  schemas.Route `json:"route"`
	Part   string        `json:"part"` // that it learns from
	Metric string        `json:"metric"`
}

func init() { stage.Register(RouteTask{}) }

// Kind implements stage.Task.
func (RouteTask) Kind() (string, int) { return "route", 1 }

// Run implements stage.Task.
func (t RouteTask) Run(_ context.Context, w *stage.Work) error {
	train, trainErr := t.examples(w, t.Part)
	validation, err := t.examples(w, schemas.ValidationPart)
	if err := cmp.Or(trainErr, err); err != nil {
		return err
	}
	router, err := route.Fit(train, validation, t.Route)
	if err != nil {
		return err
	}
	router.Metric = t.Metric
	return store.WriteJSON(w.Out(schemas.RouterFile), router)
}

func (RouteTask) examples(w *stage.Work, part string) (examples []route.Example, err error) {
	questions, err := w.Questions(part)
	before, beforeErr := store.ReadAs(w.In(path.Join(part, asked), schemas.ScoresFile), metrics.MarkOf)
	after, afterErr := store.ReadAs(w.In(path.Join(part, rewritten), schemas.ScoresFile), metrics.MarkOf)
	if err := cmp.Or(err, beforeErr, afterErr); err != nil {
		return nil, err
	}
	for i, q := range questions {
		if metrics.BothScored(before[i], after[i]) {
			gain := after[i].Score - before[i].Score
			examples = append(examples, route.Example{Query: q.Query(), DialogueID: q.DialogueID, Gain: gain})
		}
	}
	w.Count("turns cannot be scored, and teach the router nothing", len(questions)-len(examples))
	return examples, nil
}
