package pipelines_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/report"
	"reask/models/modeltest/tiny"
	"reask/pipelines"
	"reask/schemas"
)

func (p project) neverSays(text string, unwanted ...string) {
	p.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			p.Errorf("%q is in %q", part, text)
		}
	}
}

func TestAnAssistantsAnswersNameNoWinner(t *testing.T) {
	p := newSearch(t)
	p.write("whole.jsonl", `{"id": "ship0000#2", "rewrite": "Who built ship0000?"}`)
	derived := []string{
		"data.chats.qrels=null",
		"rewriters.file={rewrites: whole.jsonl}", "systems.file={retriever: words, rewriter: file}",
	}
	results := p.run(derived...)
	pasted := system(results, "questions")
	p.scores(pasted, 100) // which still serves a gate
	p.equal("the verdict", *pasted.Verdict, schemas.Unjudged)
	p.equal("set against a rule", system(results, "file").AgainstRule != nil, false)
	shown := report.Of(results)
	p.says([]string{shown.Headline()}, "unjudged", "add a judge, or qrels", "answers: people")
	p.neverSays(shown.Headline(), "questions", "plain")
	p.neverSays(shown.String()+shown.Markdown(), "helps", "hurts", fmt.Sprintf("%+.1f", *pasted.Delta))
	p.neverSays(p.read("out/report.html"), fmt.Sprintf("%.1f [", *pasted.Delta))

	results = p.run(append(derived, "data.chats.answers=people")...)
	p.equal("the verdict by people's answers", *system(results, "questions").Verdict, schemas.Helps)
	p.equal("stages that ran", len(ran(results.Stages)), 0)
}

func TestDerivedJudgementsNeverRankRetrievers(t *testing.T) {
	p := newSearch(t)
	results := p.run("data.chats.qrels=null", "data.chats.answers=people", "retrievers.dense={from: dense}",
		"systems={plain: {retriever: words}, dense: {retriever: dense}}")
	p.equal("why", system(results, "dense").Unjudged, schemas.DerivedByWords)
	p.says([]string{report.Of(results).Headline()}, "The retrievers are unjudged")
}

func TestRepeatedAndStockAnswersGiveNoJudgement(t *testing.T) {
	p := newSearch(t)
	chats := p.read("chats.jsonl")
	for i, answer := range []string{
		"It sails to port0000.", "Sorry, I do not know about yard0001.", "It sails.",
	} {
		chats = strings.Replace(chats, fmt.Sprintf("That was yard%04d.", i), answer, 1)
	}
	p.write("chats.jsonl", chats)
	results := p.run("data.chats.qrels=null", "data.chats.answers=people")
	p.equal("judged turns", system(results, "plain").Counted, 2*ships-3)
	p.says(results.Warnings, "repeats an earlier one", "declines")
}

// withReader adds an endpoint that answers with the passage that it was given, and systems that search and read.
func withReader(t *testing.T) (project, *openaitest.Server, []string) {
	p := newSearch(t)
	server := openaitest.NewServer(t, func(messages []schemas.Message) string {
		passage, _, _ := strings.Cut(strings.TrimPrefix(last(messages), "Passage: "), "\n")
		return passage
	})
	return p, server, []string{
		fmt.Sprintf("readers.bot={endpoint: %q, model: r}", server.URL),
		"systems={plain: {retriever: words, reader: bot, passages: 1}, " +
			"pasted: {retriever: words, reader: bot, passages: 1, rewriter: questions}}",
	}
}

func TestAChatLogsAnswersAreNoReferencesForAVerdict(t *testing.T) {
	p, _, reading := withReader(t)
	results := p.run(reading...)
	p.equal("the verdict", *system(results, "pasted").Verdict, schemas.Unjudged)
	p.says([]string{report.Of(results).Headline()}, "answers that people wrote or checked")
}

func TestARewriterGetsNoCreditForOtherPassagesOrAnotherReader(t *testing.T) {
	p, _, reading := withReader(t)
	reading = append(reading, "data.chats.answers=people")
	p.says([]string{report.Of(p.run(reading...)).Headline()}, "The rule questions helps")
	for _, change := range [][]string{
		{"systems.pasted.passages=2"},
		{"readers.forgetful={from: bot, history: 0}", "systems.pasted.reader=forgetful"},
	} {
		headline := report.Of(p.run(slices.Concat(reading, change)...)).Headline()
		p.says([]string{headline}, "The system pasted helps")
	}

	results := p.run(append(reading, "systems.pasted.passages=2",
		"systems.wider={retriever: words, reader: bot, passages: 2}")...)
	p.equal("the baseline", system(results, "pasted").Baseline, "wider")
}

func TestNoRuleIsTheBestIfNoneBeatsTheQuestion(t *testing.T) {
	p := newSearch(t)
	// Each follow-up asks about another ship by its name, so pasting the first question can only harm.
	var chats, qrels, rewrites string
	for i := range ships {
		chats += fmt.Sprintf(`{"id": "%d", "messages": [{"role": "user", "content": "ship%04[1]d ship%04[1]d"}, `+
			`{"role": "assistant", "content": "Yes."}, {"role": "user", "content": "Who built ship%04d?"}]}`+"\n",
			i, (i+1)%ships)
		qrels += fmt.Sprintf("%d#2 0 ship%04d-builder 1\n", i, (i+1)%ships)
		rewrites += fmt.Sprintf(`{"id": "%d#2", "rewrite": "ship%04d built"}`+"\n", i, (i+1)%ships)
	}
	p.write("chats.jsonl", chats)
	p.write("judged.tsv", qrels)
	p.write("model.jsonl", rewrites)
	results := p.run("rewriters.model={rewrites: model.jsonl}", "systems.model={retriever: words, rewriter: model}")
	p.equal("the rule's verdict", *system(results, "questions").Verdict, schemas.Hurts)
	p.equal("set against a rule", system(results, "model").AgainstRule != nil, false)
	p.neverSays(report.Of(results).Headline(), "best free rule")
}

func TestAFailedReplyIsCountedAndNeverScored(t *testing.T) {
	p, server, reading := withReader(t)
	reading = append(reading, "data.chats.answers=people")
	whole := system(p.run(reading...), "pasted")

	// The reader refuses the chats about the first few ships. All chats score alike.
	var refused atomic.Int64
	server.FaultBy(func(r openaitest.Request) openaitest.Fault {
		_, asked, _ := strings.Cut(last(r.Messages), "Tell me about ")
		if shipName.FindString(asked) < fmt.Sprintf("ship%04d", refused.Load()) {
			return openaitest.Refusal
		}
		return openaitest.None
	})
	refused.Store(2)
	results := p.run(append(reading, "readers.bot.model=shy")...)
	pasted := system(results, "pasted")
	p.scores(pasted, whole.Score)
	p.equal("failed", pasted.Failed, 4)
	p.equal("scored", pasted.Counted, 2*ships-4)
	p.equal("the verdict", *pasted.Verdict, schemas.Helps)
	p.says(results.Warnings, "4 turns got no usable reply")

	refused.Store(6)
	results = p.run(append(reading, "readers.bot.model=shyer")...)
	p.equal("the verdict", *system(results, "pasted").Verdict, schemas.Unusable)
	p.says([]string{report.Of(results).Headline()}, "no usable reply on 12 of 40 turns")
}

func TestAReaderAfterASearchIsAskedWhetherItSuitsTheData(t *testing.T) {
	p := newSearch(t)
	p.must(tiny.Write(p.path("classifier"), tiny.Spec{Type: "bert", Labels: []string{"bad", "good"}}))
	_, err := pipelines.Load(t.Context(), p.path("experiment.yaml"),
		[]string{"readers.labels={from: classifier}", "systems.whole={retriever: words, reader: labels}"}, nil)
	p.says([]string{fmt.Sprint(err)}, "has no labelled texts")
}

func TestTheSummaryQuotesNoIDOfAPassage(t *testing.T) {
	p := newSearch(t)
	p.write("judged.tsv", strings.Replace(p.read("judged.tsv"), "ship0018-route", "dismissal-of-j-doe", 1))
	shown := report.Of(p.run())
	p.says([]string{shown.Summary()}, "1 of 40 relevant passages are not in the corpus")
	p.neverSays(shown.Summary(), "dismissal")
	p.says([]string{shown.Markdown()}, "dismissal")
}
