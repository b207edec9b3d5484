package transforms

import (
	"cmp"
	"context"
	"path"

	"reask/internal/store"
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

func (r Routed) on(s Scope, part Part) rewriting {
	inner := rewritingOf(s, r.Rewriter, part)
	inner.router = r.Router.Ref
	inner.routerName = cmp.Or(r.Name, "routed")
	return inner
}

// predict picks each turn's row from the predictions with no rewriter or from those with it. A plot of
// the router needs both, and other systems mostly have them, so the consumer is asked nothing more.
func (r Routed) predict(s Scope, consumer Consumer, part Part) Predictions {
	never := Predict(s.Named(s.name+"/never"), nil, consumer, part)
	picked := Predict(s.Named(s.name+"/always"), r.Rewriter, consumer, part)
	if s.Failed() {
		return Predictions{}
	}
	picked.Ref = s.addAs("predict", PickTask{Part: part.Name}, stage.Inputs{
		schemas.DataInput: part.Ref(), schemas.RouterInput: r.Router.Ref, asked: never.Ref, rewritten: picked.Ref,
	})
	picked.Rewriter, picked.Rule = cmp.Or(r.Name, "routed"), false
	picked.Rewriting, picked.Consuming = stage.Ref{}, stage.Ref{} // which have done more than this system would
	return picked
}

// Route learns which turns gain from a rewriter, by a consumer's scores with and without it.
func Route(s Scope, settings schemas.Route, rewriter Rewriter, consumer Consumer, data *Data) Routed {
	if _, routed := rewriter.(Routed); routed || rewriter == nil {
		s.Failf("from", "a router needs a rewriter to send turns to, which has no router itself: name one")
	}
	if s.Failed() || s.Refuse("data", consumer.CheckReward(data)) {
		return Routed{}
	}
	task := RouteTask{Route: settings, Part: data.Reward().Name}
	inputs := stage.Inputs{schemas.DataInput: data.Reward().Ref()}
	for _, part := range []Part{data.Reward(), data.Validation()} {
		for _, side := range []struct {
			name     string
			rewriter Rewriter
		}{{asked, nil}, {rewritten, rewriter}} {
			role := path.Join(part.Name, side.name)
			own := s.Named(path.Join(s.name, role)).Choosing()
			scores := Evaluate(own, consumer.Metric, Predict(own, side.rewriter, consumer, part), part)
			inputs[role] = scores.Ref
			task.Metric = scores.MetricName()
		}
	}
	return Routed{Name: cmp.Or(s.name, "routed"), Router: Model{Ref: s.Add(task, inputs)}, Rewriter: rewriter}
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

// RewrittenScores is the role of the input through which a stored route stage leads to its rewriter.
const RewrittenScores = schemas.ValidationPart + "/" + rewritten

// RouteTask is Route's.
type RouteTask struct {
	Route  schemas.Route `json:"route"`
	Part   string        `json:"part"` // that it learns from
	Metric string        `json:"metric"`
}

func init() {
	stage.Register(RouteTask{})
	stage.Register(PickTask{})
}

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
	before, beforeErr := store.ReadTable[schemas.Score](w.In(path.Join(part, asked), schemas.ScoresFile))
	after, afterErr := store.ReadTable[schemas.Score](w.In(path.Join(part, rewritten), schemas.ScoresFile))
	if err := cmp.Or(err, beforeErr, afterErr); err != nil {
		return nil, err
	}
	for i, q := range questions {
		if schemas.BothScored(before[i], after[i]) {
			gain := after[i].Score - before[i].Score
			examples = append(examples, route.Example{Query: q.Query(), DialogueID: q.DialogueID, Gain: gain})
		}
	}
	w.Count("turns cannot be scored, and teach the router nothing", len(questions)-len(examples))
	return examples, nil
}

// PickTask is that of Predict with a router.
type PickTask struct {
	Part string `json:"part"`
}

// Kind implements stage.Task.
func (PickTask) Kind() (string, int) { return "pick", 1 }

// Blocks implements stage.Fanned.
func (t PickTask) Blocks() (string, []string) { return schemas.DataInput, []string{t.Part} }

// Run implements stage.Task.
func (PickTask) Run(_ context.Context, w *stage.Work) error {
	router, routerErr := openRouter(w)
	dialogues, dialoguesErr := w.Dialogues()
	rows, askedErr := stage.ReadBlock[schemas.Prediction](w, asked)
	sent, err := stage.ReadBlock[schemas.Prediction](w, rewritten)
	if err := cmp.Or(routerErr, dialoguesErr, askedErr, err); err != nil {
		return err
	}
	for i, q := range schemas.Questions(dialogues...) {
		if router.Sends(q.Query()) {
			rows[i] = sent[i]
		}
	}
	return stage.Write(w, w.Block, rows)
}

// openRouter gives nil for a stage that has none.
func openRouter(w *stage.Work) (*route.Router, error) {
	if !w.Has(schemas.RouterInput) {
		return nil, nil
	}
	return route.Read(w.Site.Root.Router(w.Stage.Inputs[schemas.RouterInput]))
}
