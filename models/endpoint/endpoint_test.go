package endpoint

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/service"
	"reask/models"
	"reask/schemas"
)

// serving returns a mock that always gives one reply, and an environment that adds up what it is told.
func serving(t *testing.T, reply string) (*openaitest.Server, Service, models.Env, *schemas.Usage) {
	mock := openaitest.NewServer(t, func([]schemas.Message) string { return reply })
	e := schemas.Endpoint{URL: mock.URL, Model: "m"}
	e.Requests = schemas.Requests{Parallel: 1, Timeout: 120}
	var usage schemas.Usage
	env := models.LocalEnv()
	env.Cache = t.TempDir()
	env.Spend = func(more schemas.Usage) { usage = usage.Plus(more) }
	return mock, Service{e}, env, &usage
}

func TestAReadersFailureIsNoReplyHoweverManyFail(t *testing.T) {
	mock, shared, env, usage := serving(t, "I don't know the time")
	faults := []openaitest.Fault{openaitest.Empty, openaitest.Overloaded, openaitest.Broken, openaitest.Filtered}
	mock.Script(slices.Repeat(faults, 10)...)
	queries := make([]schemas.Query, 41)
	for i := range queries {
		queries[i].Question = fmt.Sprint("When does ferry ", i, " leave?")
	}
	spec := DefaultReader()
	spec.Service = shared
	reader, err := spec.OpenConsumer(env)
	if err != nil {
		t.Fatal(err)
	}
	outputs, err := reader.Consume(t.Context(), queries)
	answers := slices.DeleteFunc(outputs, func(o schemas.Output) bool { return o.Text == schemas.NoReply })
	if err != nil || len(answers) != 1 || answers[0].Text != "I don't know the time" || usage.Unsettled != 30 {
		t.Errorf("got %v, %v and %+v", answers, err, usage)
	}
	same := spec.Forecast(env, queries)
	env.Round = "next"
	next := spec.Forecast(env, queries)
	stored, err := service.Cache{Dir: env.Cache}.List()
	if same != 30 || next != 41 || len(stored) != 11 || err != nil {
		t.Errorf("%d and %d requests are foreseen, with %d replies stored (%v)", same, next, len(stored), err)
	}
}

func TestAJudgeGivesNoScoreWithoutAnAnswerOrAVerdict(t *testing.T) {
	mock, shared, env, _ := serving(t, "Yes")
	judge, err := Judge{shared, DefaultJudging()}.OpenMetric(env)
	if err != nil {
		t.Fatal(err)
	}
	question := []schemas.Question{{Turn: schemas.Turn{Question: "When?", References: []string{"At noon"}}}}
	mock.Script(openaitest.Empty, openaitest.Overloaded, openaitest.Empty)
	for _, c := range []struct {
		answer string
		want   models.Grade
		sent   int
	}{
		{schemas.NoReply, models.Grade{Failed: true}, 0},
		{"Noon", models.Grade{Failed: true}, 2},
		{"Noon", models.Grade{Score: 1}, 4},
		{"Noon", models.Grade{Score: 1}, 4},
	} {
		grades, err := judge.Score(t.Context(), question, []schemas.Output{{Text: c.answer}})
		if err != nil || grades[0] != c.want || len(mock.Received()) != c.sent {
			t.Errorf("%+v gives %v and %v after %d requests", c, grades, err, len(mock.Received()))
		}
	}
}

func TestSecretHeadersNeedAnExperimentAndOnDataflowSecretManager(t *testing.T) {
	const version = "projects/p/secrets/s/versions/1"
	_, shared, env, _ := serving(t, "")
	shared.Endpoint.KeyEnv = "OUR_KEY"
	shared.Endpoint.SecretHeaders = map[string]schemas.Secret{"X-Gateway": {Env: "GATEWAY"}}
	expect := func(err error, want string) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := Rewriter{Service: shared}.OpenRewriter(env)
	expect(err, "only an experiment may send")

	expect(shared.CheckSecrets(true), "add key_secret")
	shared.Endpoint.KeySecret = version
	expect(shared.CheckSecrets(true), "GATEWAY")
	shared.Endpoint.SecretHeaders["X-Gateway"] = schemas.Secret{Version: version}
	expect(shared.CheckSecrets(true), "<nil>")
}
