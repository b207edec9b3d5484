package route

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"reask/internal/store"
	"reask/schemas"
)

func TestRidgeMatchesTheClosedForm(t *testing.T) {
	const examples, columns, penalty = 200, 12, 3.0
	random := rand.New(rand.NewPCG(1, 1))
	rows, y, x := make([][]int, examples), make([]float64, examples), mat.NewDense(examples, columns, nil)
	for i := range rows {
		y[i] = 20 + 30*random.NormFloat64()
		for column := range columns {
			if column == 0 || random.IntN(3) == 0 {
				rows[i] = append(rows[i], column)
				x.Set(i, column, 1)
			}
		}
	}
	var gram mat.Dense
	gram.Mul(x.T(), x)
	for column := 1; column < columns; column++ {
		gram.Set(column, column, gram.At(column, column)+penalty)
	}
	var moments, want mat.VecDense
	moments.MulVec(x.T(), mat.NewVecDense(examples, y))
	if err := want.SolveVec(&gram, &moments); err != nil {
		t.Fatal(err)
	}
	if got := mat.NewVecDense(columns, ridge(rows, y, columns, penalty)); !mat.EqualApprox(got, &want, 1e-6) {
		t.Errorf("got %v, want %v", got.RawVector().Data, want.RawVector().Data)
	}
}

// examples has three follow-ups a dialogue, which gain 40, 3 and -10 points, and a first turn.
func examples(dialogues int, questions ...string) (all []Example) {
	for i := range dialogues {
		id, history := fmt.Sprint(i), []schemas.Exchange{{Question: fmt.Sprintf("Who is secret%d?", i)}}
		all = append(all, Example{schemas.Query{Question: history[0].Question}, id, 0})
		for j, gain := range []float64{40, 3, -10} {
			query := schemas.Query{Question: strings.ReplaceAll(questions[j], "#", id), History: history}
			all = append(all, Example{query, id, gain})
		}
	}
	return all
}

var english = []string{"Where is he from?", "And the year?", "How tall is secret#?"}

func sent(r *Router, examples []Example) (flags []bool) {
	for _, example := range examples {
		flags = append(flags, r.Sends(example.Query))
	}
	return flags
}

func TestTheThresholdSpendsWhatTheSettingsAllow(t *testing.T) {
	for language, questions := range map[string][]string{"English": english, "Chinese": {"他是哪里人？", "哪年？", "姚明多高？"}} {
		for _, c := range []struct {
			settings schemas.Route
			want     []bool
			loss     float64
		}{
			{schemas.Route{Skip: 0.1}, []bool{false, true, true, true}, 0},
			{schemas.Route{Skip: 0.4}, []bool{false, true, true, false}, -2.5},
			{schemas.Route{Loss: 0}, []bool{false, true, true, false}, -2.5},
			{schemas.Route{Loss: 9}, []bool{false, true, false, false}, -1.75},
			{schemas.Route{Loss: 11}, []bool{false, false, false, false}, 8.25},
		} {
			r, err := Fit(examples(30, questions...), examples(10, questions...), c.settings)
			if err != nil {
				t.Fatal(err)
			}
			got := sent(r, examples(99, questions...)[4*98:]) // a dialogue that it has not seen
			if !slices.Equal(got, c.want) || math.Abs(r.Validation.Loss-c.loss) > 1e-9 {
				t.Errorf("%s, %+v: it sends %v, and loses %v", language, c.settings, got, r.Validation.Loss)
			}
		}
	}
}

func TestARouterIsStoredWithoutRareWords(t *testing.T) {
	data := examples(30, english...)
	r, _ := Fit(data, data, schemas.DefaultRoute())
	path := filepath.Join(t.TempDir(), schemas.RouterFile)
	err := store.WriteJSON(path, r)
	again, readErr := Read(path)
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	if text := fmt.Sprint(again); !slices.Equal(sent(again, data), sent(r, data)) || strings.Contains(text, "secret") {
		t.Errorf("it was stored as %s", text)
	}

	for content, want := range map[string]string{`{"features": 2}`: "upgrade", `{}`: "no router", `[`: path} {
		_ = store.WriteBytes(path, []byte(content))
		if _, err := Read(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
	if _, err := Fit(data[:1], data, schemas.DefaultRoute()); !errors.Is(err, ErrNoFollowUps) {
		t.Errorf("without follow-ups: %v", err)
	}
}

// Stored routers have weights by these names, so the list may never change.
func TestTheFirstFeaturesStayAsTheyAre(t *testing.T) {
	q := schemas.Query{
		Question: "Did he tour Europe with the Mothers?",
		Title:    "Tour",
		History:  []schemas.Exchange{{Question: "Who?"}, {Question: "Which band?", Answer: "The Mothers."}},
	}
	got := features(q, func(word string) bool { return len(word) < 4 })
	got = slices.DeleteFunc(got, func(name string) bool { return strings.HasPrefix(name, "pronoun, words") })
	want := "bias|word did|word he|word the|first did|words >= 1|words >= 3|words >= 4|words >= 5|words >= 6|" +
		"earlier turns >= 2|pronoun, earlier turns >= 2|" +
		"capitals >= 1|pronoun, capitals >= 1|capitals >= 2|pronoun, capitals >= 2|" +
		"rare words said before >= 1|pronoun, rare words said before >= 1|" +
		"rare words said before >= 2|pronoun, rare words said before >= 2|" +
		"rare words said last >= 1|pronoun, rare words said last >= 1|" +
		"rare words that are new >= 1|pronoun, rare words that are new >= 1|" +
		"rare words that are new >= 2|pronoun, rare words that are new >= 2|" +
		"long words said before >= 1|pronoun, long words said before >= 1|" +
		"long words that are new >= 1|pronoun, long words that are new >= 1"
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
