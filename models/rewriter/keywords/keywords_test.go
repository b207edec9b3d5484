package keywords_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reask/internal/seeded"
	"reask/internal/store"
	"reask/models"
	"reask/models/retriever/bm25"
	"reask/models/rewriter/keywords"
	"reask/schemas"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// chat takes a conversation's messages, which end with the question.
func chat(messages ...string) schemas.Query {
	q := schemas.Query{Question: messages[len(messages)-1]}
	for pair := range slices.Chunk(messages[:len(messages)-1], 2) {
		q.History = append(q.History, schemas.Exchange{Question: pair[0], Answer: pair[1]})
	}
	return q
}

func rewrite(t testing.TB, spec keywords.Spec, env models.Env, query schemas.Query) schemas.Rewrite {
	t.Helper()
	rewriter, err := spec.OpenRewriter(env)
	must(t, err)
	rewrites, err := rewriter.Rewrite(t.Context(), []schemas.Query{query})
	must(t, err)
	return rewrites[0]
}

var gull = chat("What did the Silver Gull carry?", "It carried salt from Cadiz.", "When did it sink?")

func TestEachFormWritesTheWeightsAsItSays(t *testing.T) {
	c := keywords.Read(gull)
	byStem := map[string]float32{"sink": 2, "gull": 2, "silver": 1, "salt": 0.3, "when": 0.1, "did": 0.01}
	var weights []float32
	for _, stem := range c.Stems() {
		weights = append(weights, byStem[stem])
	}
	for form, want := range map[keywords.Form]string{
		{Repeats: 4, Words: 9, Least: 0.1}: "sink salt Silver Gull sink Silver Gull " +
			"sink Gull sink Gull",
		{Question: true, Repeats: 2, Words: 9, Least: 0.2}: "When did it sink? sink Silver Gull Gull",
		{Question: true, Repeats: 1, Words: 1}:             "When did it sink? Gull",
	} {
		got := form.Write(c, weights)
		if got.Text != want {
			t.Errorf("%+v writes %q, want %q", form, got.Text, want)
		}
		if got := fmt.Sprint(got.Keywords.Weights); got != "[{sink 1} {Gull 1} {Silver 0.5} {salt 0.15} {When 0.05}]" {
			t.Errorf("the weights are %s", got)
		}
	}
}

func TestTheBuiltInModelBringsTheSubjectIntoAFollowUpAndDropsAnOldOne(t *testing.T) {
	weightOf := func(word string, query schemas.Query) float64 {
		for _, weight := range rewrite(t, keywords.Default(), models.LocalEnv(), query).Keywords.Weights {
			if weight.Word == word {
				return weight.Weight
			}
		}
		return 0
	}
	shifted := gull
	shifted.Question = "Where was Marie Curie born?"
	kept, dropped := weightOf("Gull", gull), weightOf("Gull", shifted)
	if kept < 0.4 || dropped > kept/2 || weightOf("did", gull) > kept/2 || weightOf("Curie", shifted) < 0.5 {
		t.Errorf("Gull weighs %v in a follow-up, and %v after a shift of topic", kept, dropped)
	}
}

func TestAConversationInAnotherLanguageIsCountedAndStillRewritten(t *testing.T) {
	for _, c := range []struct {
		query      schemas.Query
		unfamiliar bool
	}{
		{gull, false},
		{chat("kubectl rollout"), false}, // which is too short to tell
		{chat("Wer hat die Silbermöwe gebaut?", "Sie kommt von einer Kieler Werft.", "Wann ist sie gesunken?"), true},
		{chat("Qui a construit la Mouette ?", "Elle vient des chantiers de Brest.", "Quand a-t-elle coulé ?"), true},
		{chat("银鸥号是谁建造的？", "它是大连船厂建造的。", "它什么时候沉没的？"), true},
	} {
		env, counted := models.LocalEnv(), 0
		env.Count = func(_ string, count int) { counted += count }
		got := rewrite(t, keywords.Default(), env, c.query)
		if got.Keywords.Unfamiliar != c.unfamiliar || (counted == 1) != c.unfamiliar ||
			!strings.HasPrefix(got.Text, c.query.Question) {
			t.Errorf("%q gave %q and %+v, and counted %d", c.query.Question, got.Text, got.Keywords, counted)
		}
	}
}

// checkRewrite requires that no form invents a term, and that a form which keeps the question does.
func checkRewrite(t *testing.T, query schemas.Query) {
	said := []string{query.Title, query.Question}
	for _, exchange := range query.History {
		said = append(said, exchange.Question, exchange.Answer)
	}
	text := strings.Join(said, " ")
	known := bm25.Terms(text)
	for name, form := range keywords.Forms {
		spec := keywords.Default()
		spec.Form = name
		got := rewrite(t, spec, models.LocalEnv(), query)
		if form.Question && !strings.HasPrefix(got.Text, query.Question) || got.Text == "" && query.Question != "" {
			t.Errorf("%s lost the question %q in %q", name, query.Question, got.Text)
		}
		for _, term := range bm25.Terms(got.Text) {
			if !slices.Contains(known, term) {
				t.Errorf("%s invented %q from %q", name, term, text)
			}
		}
		if _, err := json.Marshal(got.Keywords); err != nil {
			t.Error(err)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add("", "", "", "")
	f.Add("", "Is it?", "no", "?!")
	f.Add("T", "“C++” or l’hôtel's ﬁn?", "東京タワー\xff\n3.5", "and it")
	f.Add("", "Why?", "a"+strings.Repeat(" incomprehensibilities", 300), strings.Repeat("x", 5000))
	f.Fuzz(func(t *testing.T, title, earlier, answer, question string) {
		query := chat(earlier, answer, question)
		query.Title = title
		checkRewrite(t, query)
	})
}

func randomWords(random *rand.Rand, count int) string {
	words := make([]string, count)
	for i := range words {
		words[i] = fmt.Sprint([]string{"w", "W", "the ", "it. "}[random.IntN(4)], random.IntN(500))
	}
	return strings.Join(words, " ")
}

func TestALongConversationIsBoundedAndALongQuestionLosesNoWord(t *testing.T) {
	random := seeded.Stream(1, "long")
	for range 10 {
		var messages []string
		for range 1 + 2*random.IntN(40) {
			messages = append(messages, randomWords(random, random.IntN(300)))
		}
		checkRewrite(t, chat(messages...))
		if terms := len(keywords.Read(chat(messages...)).Terms); terms > 96 {
			t.Errorf("%d terms are weighed", terms)
		}
	}
	spec, question := keywords.Default(), randomWords(random, 200)
	spec.Form = schemas.RepeatedForm
	if got := rewrite(t, spec, models.LocalEnv(), chat(question)); !strings.HasPrefix(got.Text, question) {
		t.Errorf("got %q", got.Text)
	}
}

// Users' stored weights were trained on these numbers. If this fails, keep the old features under their version.
func TestTheFeaturesOfVersionOneStayAsTheyAre(t *testing.T) {
	dir := t.TempDir()
	vocabulary := keywords.Vocabulary{Common: []string{"the", "did", "it"}, Ranked: []string{"did", "what", "carri"}}
	must(t, keywords.Settings{Features: 1, Form: schemas.MixedForm, Vocabulary: vocabulary}.Save(dir))
	settings, err := keywords.Describe(dir)
	must(t, err)
	random := seeded.Stream(1, "features")
	long := chat(`Who wrote "The Gull's Way"?`, "NASA's Ann Lee did, in 1990. Shall I go on?",
		"yes", randomWords(random, 200), "And her other books?", "", "Are they, like it, about Ann?")
	long.Title, long.Section = "Ann Lee", "Works"
	got := store.DigestOf(
		[]keywords.Input{settings.Describe(keywords.Read(gull)), settings.Describe(keywords.Read(long))},
	)
	if want := "f73c047c25389f48"; got[:16] != want {
		t.Errorf("the features have the digest %s, want %s", got[:16], want)
	}
}

func TestACopyRewritesAsItsOriginalAndADamagedOneIsRefused(t *testing.T) {
	spec, env := keywords.Default(), models.LocalEnv()
	spec.Form = schemas.AppendedForm
	want := rewrite(t, spec, env, gull).Text
	for _, c := range []struct{ file, old, new, want string }{
		{keywords.SettingsFile, "", "", ""},
		{keywords.SettingsFile, `"features": 1`, `"features": 2`, "a later release"},
		{keywords.SettingsFile, `"appended"`, `"poem"`, "export the model again"},
		{keywords.SettingsFile, `"common": [`, `"common": ["gull",`, "keywords.word"},
		{"model.safetensors", "keywords.out", "keywords.our", "keywords.out"},
		{"model.safetensors", "{", "[", "export the model again"},
	} {
		dir := t.TempDir()
		must(t, spec.Copy(env, dir))
		content, err := os.ReadFile(filepath.Join(dir, c.file))
		must(t, err)
		must(t, store.WriteBytes(filepath.Join(dir, c.file), []byte(strings.Replace(string(content), c.old, c.new, 1))))
		copied := keywords.Spec{Model: models.FileAt(dir)}
		if c.want == "" {
			if got := rewrite(t, copied, env, gull).Text; got != want {
				t.Errorf("the copy writes %q, want %q", got, want)
			}
		} else if _, err := copied.OpenRewriter(env); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s gave %v, want %q", c.new, err, c.want)
		}
	}
	if _, err := (keywords.Spec{BuiltIn: "older"}).OpenRewriter(env); err == nil {
		t.Error("the spec of another release's built-in weights opened with these")
	}
}

func BenchmarkRewrite(b *testing.B) {
	random := seeded.Stream(1, "benchmark")
	var longest []string
	for range 15 {
		longest = append(longest, randomWords(random, 10), randomWords(random, 200))
	}
	for name, query := range map[string]schemas.Query{"short": gull, "longest": chat(append(longest, "And why?")...)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				rewrite(b, keywords.Default(), models.LocalEnv(), query)
			}
		})
	}
}
