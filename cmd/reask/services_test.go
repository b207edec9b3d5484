package main

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"reask/internal/openai/openaitest"
	"reask/internal/report"
	remote "reask/internal/service"
	"reask/pipelines/pipelinetest"
	"reask/schemas"
)

var shipName = regexp.MustCompile(`ship\d+`)

// rewriting is a mock model, which gets the ship that the conversation is about.
type rewriting func(ship string) string

func resolves(ship string) string { return "Who built " + ship + "?" }
func misleads(string) string      { return "Where does it sail?" }

// service is a search on 26 chats, with an endpoint as its rewriter whose model can be exchanged.
type service struct {
	project
	server *openaitest.Server
	model  *atomic.Value
}

const servedChats = 26

func newService(t *testing.T) service {
	s := service{project: newProject(t, 1), model: new(atomic.Value)}
	s.must(pipelinetest.WriteChats(s.dir, servedChats))
	s.deploy(resolves)
	s.server = openaitest.NewServer(t, func(messages []schemas.Message) string {
		return s.model.Load().(rewriting)(shipName.FindString(messages[len(messages)-1].Content))
	})
	s.write("nightly.yaml", fmt.Sprintf(`
data: {chats: {test: chats.jsonl, corpus: docs.jsonl, qrels: judged.tsv}}
retrievers: {words: {from: bm25}}
rewriters: {llm: {endpoint: %q, model: m}}
systems: {plain: {retriever: words}, llm: {retriever: words, rewriter: llm}}
`, s.server.URL))
	return s
}

func (s service) deploy(model rewriting) { s.model.Store(model) }

// sends runs a night that must end with a status, and send so many requests.
func (s service) sends(requests, status int, args ...string) schemas.Results {
	s.Helper()
	before := len(s.server.Received())
	results := s.night(status, args...)
	if sent := len(s.server.Received()) - before; sent != requests {
		s.Errorf("%v sent %d requests, want %d", args, sent, requests)
	}
	return results
}

func (s service) nightsInHistory() int { return len(s.history(s.path("out/history"))) / 2 }

func TestAPinAsksAgainSoAnAcceptedChangePassesAndALaterDropFails(t *testing.T) {
	s := newService(t)
	s.deploy(misleads)
	s.sends(servedChats, 0)
	s.deploy(resolves)
	if score := s.sends(servedChats, 0, "--pin", "live").Systems[1].Score; score != 100 {
		t.Errorf("the pinned run scores %v, which is not today's model", score)
	}
	s.sends(servedChats, 0, "--gate", "live")
	s.deploy(misleads)
	s.sends(servedChats, 3, "--gate", "live")
	s.sends(servedChats, 0, "--pin", "live")
	s.sends(servedChats, 0, "--gate", "live")
}

func TestStoredRepliesAreDatedAndAddNothingToTheHistory(t *testing.T) {
	s := newService(t)
	first := s.sends(servedChats, 0)
	s.deploy(misleads)
	again := s.sends(0, 0)
	headline := report.Of(&again).Headline()
	if first.StoredSince != nil || again.StoredSince == nil || !strings.Contains(headline, "stored replies") {
		t.Errorf("the replies are stored since %v, and then %v: %s", first.StoredSince, again.StoredSince, headline)
	}
	s.fails(s.start("compare", "--gate", first.Run, "out"), 2, "--refresh")

	// A new stage that is made from stored replies is no fresher.
	if s.sends(0, 0, "--set", "data.chats.sample.test=20").StoredSince == nil || s.nightsInHistory() != 1 {
		t.Errorf("the history has %d nights", s.nightsInHistory())
	}

	fresh := s.sends(servedChats, 0, "--refresh")
	later := s.sends(0, 0)
	if fresh.StoredSince != nil || fresh.Systems[1].Score >= 100 || later.Systems[1].Score != fresh.Systems[1].Score {
		t.Errorf("the refreshed run has %+v, and the next %+v", fresh.Systems[1], later.Systems[1])
	}
	if s.nightsInHistory() != 2 {
		t.Errorf("the history has %d nights", s.nightsInHistory())
	}
}

// failsOn gives a model whose replies are empty for this share of the ships, in tenths.
func failsOn(tenths int) rewriting {
	return func(ship string) string {
		if int(ship[len(ship)-1]-'0') >= 10-tenths {
			return ""
		}
		return resolves(ship)
	}
}

func TestTheNextRunAsksForFailedRepliesAndLeavesThePinAlone(t *testing.T) {
	s := newService(t)
	s.deploy(failsOn(1))
	pinned := s.night(0, "--pin", "live").Systems[1]
	s.deploy(resolves)
	mended := s.sends(2, 0).Systems[1]
	if pinned.Count() != 2 || mended.Count() != 0 || mended.Score != 100 {
		t.Errorf("%d fell back, and then %d", pinned.Count(), mended.Count())
	}
	s.sends(0, 0)
	if change := s.night(0, "--gate", "live").Gate.Systems[1]; change.Before > pinned.Score+1e-9 {
		t.Errorf("the pinned run scored %v, and now has %v", pinned.Score, change.Before)
	}
}

func TestAGateFailsARewriterThatHasLargelyStoppedWhateverTheScore(t *testing.T) {
	s := newService(t)
	s.write("judged.tsv", regexp.MustCompile(`.*#2\t.*\n`).ReplaceAllString(s.read("judged.tsv"), ""))
	s.night(0, "--pin", "live") // only first questions are judged, so no rewrite moves the score
	for collapse, model := range map[string]rewriting{
		schemas.CollapseRewriting: func(string) string { return "Who built it?" },
		schemas.CollapseFallbacks: failsOn(4),
	} {
		s.deploy(model)
		if change := s.night(3, "--gate", "live").Gate.Systems[1]; change.Collapse != collapse || change.Delta != 0 {
			t.Errorf("want the collapse %q: %+v", collapse, change)
		}
	}
	s.deploy(failsOn(1))
	s.night(0, "--gate", "live")
}

func TestAGateCannotCompareOnWhatIsLeftOfTheQrels(t *testing.T) {
	s := newService(t)
	lines := strings.SplitAfter(s.read("judged.tsv"), "\n")
	s.write("judged.tsv", strings.Join(lines[:21], "")) // most turns have no judgement in either run
	s.night(0, "--pin", "live")
	s.write("judged.tsv", strings.Join(lines[:2], ""))
	s.fails(s.start("run", "nightly.yaml", "--gate", "live"), 2, "only 1 of the 20 turns")
}

func TestAGateSeesALossOfPassagesUnderDerivedJudgements(t *testing.T) {
	s := newService(t)
	gated := []string{"--set", "data.chats.qrels=null", "--gate", "live"}
	s.night(0, "--set", "data.chats.qrels=null", "--pin", "live")
	docs := s.read("docs.jsonl")

	s.write("docs.jsonl", strings.ReplaceAll(docs, `"_id":"ship`, `"_id":"renamed`))
	if change := s.night(0, gated...).Gate.Systems[1]; change.Score != 100 || !change.CorpusChanged {
		t.Errorf("with other ids for the same passages: %+v", change)
	}

	lines := strings.SplitAfter(docs, "\n")
	s.write("docs.jsonl", strings.Join(lines[22:], ""))
	change := s.night(3, gated...).Gate.Systems[1]
	if change.Collapse != schemas.CollapseCorpus || change.PassagesGone != 22 || change.Compared != 2*servedChats {
		t.Errorf("with 22 of 52 passages gone: %+v", change)
	}
}

func TestTwoFilesOfAnswersGetNoVerdictFromAnAssistantsLog(t *testing.T) {
	s := newService(t)
	s.write("old.jsonl", `{"id": "ship0000#1", "answer": "Nowhere."}`)
	s.write("new.jsonl", `{"id": "ship0000#1", "answer": "It sails to port0000."}`)
	for authors, want := range map[string]string{"assistant": schemas.Unjudged, "people": schemas.Inconclusive} {
		var got struct{ Verdict string }
		s.decode(&got, "compare", "--data", "chats.jsonl", "old.jsonl", "new.jsonl", "--answers", authors)
		if got.Verdict != want {
			t.Errorf("by the answers of %s the verdict is %s", authors, got.Verdict)
		}
	}
}

func TestGarbageCollectionClearsTheRepliesThatNoKeptRunUses(t *testing.T) {
	s := newService(t)
	stored := func() int {
		replies, err := remote.Cache{Dir: s.path("out/requests")}.List()
		s.must(err)
		return len(replies)
	}
	s.sends(servedChats, 0, "--set", "rewriters.llm.model=retired")
	s.sends(servedChats, 0)
	s.finish(s.start("gc", "--delete"), 0)
	if stored() != 2*servedChats {
		t.Errorf("with every run kept, %d replies are left", stored())
	}
	s.finish(s.start("gc", "--keep", "1", "--delete"), 0)
	if stored() != servedChats {
		t.Errorf("with one run kept, %d replies are left", stored())
	}
	s.sends(0, 0, "--set", "data.chats.sample.test=20")
}
