package datasets_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"reask/schemas"
)

// A conversation is written here as its questions and answers by turns.
var ferry = []string{"Who built it?", "Ida.", "When?", "1962.", "Where?", "Oslo.", "Why?", "For trade."}

// idStyle gives the keys that identify a request, from its conversation's name and its number.
type idStyle func(conversation string, request int) string

func noIDs(string, int) string         { return "" }
func ownIDs(c string, n int) string    { return fmt.Sprintf(`"id": "%s-%d", `, c, n) }
func sharedID(c string, _ int) string  { return fmt.Sprintf(`"conversation_id": %q, `, c) }
func sharedKey(c string, _ int) string { return fmt.Sprintf(`"id": %q, `, c) }
func bothIDs(c string, n int) string   { return ownIDs(c, n) + sharedID(c, n) }

var idStyles = []idStyle{noIDs, ownIDs, sharedID, sharedKey, bothIDs}

func logLine(keys string, said ...string) string {
	return strings.Replace(chat("", said...), `"id": "", `, keys, 1)
}

// requests has a line for each question, with so many turns of history, or with all for 0.
func requests(ids idStyle, name string, window int, answered bool, said []string) (lines []string) {
	for end := 2; end <= len(said); end += 2 {
		start := 0
		if window > 0 {
			start = max(0, end-2-2*window)
		}
		request := said[start:end]
		if !answered {
			request = said[start : end-1]
		}
		lines = append(lines, logLine(ids(name, end/2), request...))
	}
	return lines
}

func requestLog(ids idStyle, window int, said []string) string {
	return strings.Join(requests(ids, "c", window, true, said), "")
}

// spoken has a line for each dialogue, with its questions and answers, in sorted order.
func spoken(dialogues []schemas.Dialogue) (lines []string) {
	for _, dialogue := range dialogues {
		var said []string
		for _, turn := range dialogue {
			said = append(said, turn.Question, turn.Answer)
		}
		lines = append(lines, strings.Join(said, "|"))
	}
	slices.Sort(lines)
	return lines
}

// interleave mixes the lines of conversations, and keeps the order within each.
func interleave(random *rand.Rand, conversations [][]string) (lines []string) {
	for len(conversations) > 0 {
		i := random.IntN(len(conversations))
		lines = append(lines, conversations[i][0])
		conversations[i] = conversations[i][1:]
		conversations = slices.DeleteFunc(conversations, func(rest []string) bool { return len(rest) == 0 })
	}
	return lines
}

func TestALogOfRequestsGivesEachConversationOnce(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		ids := idStyles[random.IntN(len(idStyles))]
		window, answered, greets := random.IntN(4), random.IntN(2) == 0, random.IntN(2) == 0
		var want []string
		var conversations [][]string
		for c := range 1 + random.IntN(6) {
			var said []string
			if greets {
				said = []string{"Hi", "Hello!"}
			}
			for turn := range 2 + random.IntN(5) {
				said = append(said, fmt.Sprint("Q", c, "/", turn), fmt.Sprint("A", c, "/", turn))
			}
			conversations = append(conversations, requests(ids, fmt.Sprint("c", c), window, answered, said))
			if !answered {
				said[len(said)-1] = ""
			}
			want = append(want, strings.Join(said, "|"))
		}
		lines := interleave(random, conversations)
		if random.IntN(2) == 0 {
			slices.Reverse(lines)
		}
		slices.Sort(want)
		equal(t, fmt.Sprint("seed ", seed), spoken(read(t, write(t, strings.Join(lines, "")))), want)
	}
}

func TestAConversationOfRequestsKeepsTheIDsOfItsFullestLine(t *testing.T) {
	for _, c := range []struct{ content, want string }{
		{requestLog(ownIDs, 0, ferry), "c-4#4"},
		{requestLog(ownIDs, 1, ferry), "c-2#4"},
		{requestLog(sharedID, 2, ferry), "c#4"},
		{requestLog(bothIDs, 0, ferry), "c#4"},
		{requestLog(noIDs, 0, ferry), read(t, write(t, logLine("", ferry...)))[0][3].ID},
	} {
		got, findings := readWith(t, c.content, nil)
		equal(t, "the last turn", got[0][3].ID, c.want)
		const note = "3 lines are further requests of a conversation, and each of its turns is read once"
		noted(t, findings, note)
	}
}

func TestALaterRequestReplacesWhatItTakesBack(t *testing.T) {
	again := slices.Concat(ferry[:7], []string{"For mail."})
	for _, ids := range idStyles {
		got, findings := readWith(t, requestLog(ids, 0, ferry)+logLine(ids("c", 5), again...), nil)
		equal(t, "a regenerated answer", spoken(got), []string{strings.Join(again, "|")})
		noted(t, findings, "1 answers were generated again, and the later one is read")
	}
	edited := slices.Concat(ferry[:4], []string{"How?", "By hand."})
	got, findings := readWith(t, requestLog(sharedID, 0, ferry)+logLine(sharedID("c", 5), edited...), nil)
	equal(t, "an edited question", spoken(got), []string{strings.Join(edited, "|")})
	noted(t, findings, "2 turns were taken back by a later request, and are left out")
}

func TestPassagesAroundTheLatestQuestionDoNotPartAConversation(t *testing.T) {
	var content string
	for end := 2; end <= len(ferry); end += 2 {
		said := slices.Clone(ferry[:end])
		said[end-2] = "Context: a ferry. " + said[end-2]
		content += logLine(sharedID("c", 0), said...)
	}
	equal(t, "turns", spoken(read(t, write(t, content))),
		[]string{strings.Replace(strings.Join(ferry, "|"), "Why?", "Context: a ferry. Why?", 1)})
}

func TestLinesWithoutHistoryAreOrderedByTheirTimes(t *testing.T) {
	line := func(second int, said ...string) string {
		return logLine(fmt.Sprintf(`"session_id": "s", "created": %d, `, 1700000000+second), said...)
	}
	got := read(t, write(t, line(3, "More", "C.")+line(1, "Who?", "A.")+line(2, "More", "B.")))
	equal(t, "turns", spoken(got), []string{"Who?|A.|More|B.|More|C."})
}

func TestAGreetingJoinsNoConversations(t *testing.T) {
	content := chat("hi", "Hi", "Hello!")
	for i := range 5 {
		content += chat(fmt.Sprint("a", i), "Hi", "Hello!", "Help", fmt.Sprint("With ", i, "?"))
		content += chat(fmt.Sprint("b", i), fmt.Sprint("Q", i), "A.", "Hi", "Hello!")
		content += logLine(fmt.Sprintf(`"id": "c%d", "session_id": "s", `, i), "Hi", "Hello!", fmt.Sprint("R", i), "B.")
	}
	dialogues := read(t, write(t, content))
	equal(t, "dialogues", len(dialogues), 15)
	greeting := read(t, write(t, chat("t", "Hi", "Hello!")))
	equal(t, "in training, a test's greeting", overlap(dialogues, greeting), nil)
}

func TestCopiesCountOnce(t *testing.T) {
	const table = "dialogue_id,passage,question,answer,rewrite\n" +
		"start,p,Who?,Ida,Who came?\n" +
		"whole,p,Who?,Ida,\nwhole,,When?,1962,\n" +
		"again,p,who,IDA.,\nagain,,When?,1962,\n" +
		"elsewhere,q,Who?,Ida,\n" +
		"otherwise,p,Who?,Bo,\n" +
		"plus,p,C++?,Ida,\nsharp,p,C#?,Ida,\n"
	got, note := distinct(read(t, write(t, table)))
	equal(t, "dialogues", ids(got), []string{"whole", "elsewhere", "otherwise", "plus", "sharp"})
	equal(t, "a copy's rewrite", got[0][0].Rewrite, "Who came?")
	equal(t, "note", note,
		`2 dialogues repeat another or its beginning, and count once with it, such as "start" in "whole"`)

	texts, _ := distinct(read(t, write(t, "text,label\nfine,1\nfine,1\n")))
	equal(t, "labelled texts are no conversations", len(texts), 2)
}
