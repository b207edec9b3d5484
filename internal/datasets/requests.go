package datasets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reask/schemas"
)

// A service often logs each request, with all of its history or the latest part of it.
// This file puts such lines together again, so that each turn of a conversation comes once.

// thread is the conversation that some lines of a log add up to.
type thread struct {
	id     string   // empty if the conversation goes by the id of the line that is named
	named  *logLine // the latest line that has the conversation from its start
	place  int      // of its first line in the file
	turns  []loggedTurn
	prints []turnPrint // one for each turn
	spans  []span      // one for each line
}

// span is a line, with the turn of its thread at which it starts.
type span struct {
	line  *logLine
	start int
}

// addOtherIDs gives the turns of the thread's dialogue the ids that they have in its lines.
func (t *thread) addOtherIDs(dialogue schemas.Dialogue) {
	for _, s := range t.spans {
		id := s.line.shared.DialogueID
		if id == dialogue[0].DialogueID {
			continue
		}
		for i, logged := range s.line.turns {
			// A later request may have taken the turn back.
			if at := s.start + i; at < len(dialogue) && strings.Contains(logged.question, dialogue[at].Question) {
				dialogue[at].OtherIDs = append(dialogue[at].OtherIDs, TurnID(id, logged.number))
			}
		}
	}
}

// turnPrint has the fingerprints of a turn's texts. That of a missing answer is 0.
type turnPrint struct{ question, answer fingerprint }

// request is a line with its fingerprints.
type request struct {
	*logLine
	setting fingerprint // of its title and passage
	prints  []turnPrint
}

func newRequest(line *logLine) request {
	r := request{logLine: line, setting: fingerprintOf(line.shared.Title).then(fingerprintOf(line.shared.Passage))}
	for _, turn := range line.turns {
		texts := turnPrint{question: fingerprintOf(turn.question)}
		if turn.answer != "" {
			texts.answer = fingerprintOf(turn.answer)
		}
		r.prints = append(r.prints, texts)
	}
	return r
}

// endings has a fingerprint for the last turn, for the last two, and so on.
func (r request) endings(turns []turnPrint) []fingerprint {
	prints := make([]fingerprint, 0, len(turns))
	ending := r.setting
	for _, turn := range slices.Backward(turns) {
		ending = ending.then(turn.answer).then(turn.question)
		prints = append(prints, ending)
	}
	return prints
}

// whole is the fingerprint of all these turns.
func (r request) whole(turns []turnPrint) fingerprint { return lastOf(r.endings(turns)) }

// unanswered gives turns as they were before the last one got its answer.
func unanswered(turns []turnPrint) []turnPrint {
	turns = slices.Clone(turns)
	turns[len(turns)-1].answer = 0
	return turns
}

// hasTwoIDs is true of a line with an id beside that of its session, which may hold several conversations.
func (r request) hasTwoIDs() bool {
	return r.conversation != "" && r.conversation != r.shared.DialogueID
}

func (r request) history() []turnPrint { return r.prints[:len(r.prints)-1] }

// threader gives each line of a log to its thread.
type threader struct {
	*reading
	threads []*thread
	byID    map[string]*thread
	usedIDs map[string]bool // a session may hold several conversations, and only one can go by its id
	// These find a thread by the latest of its lines, where lines have no id for their conversation.
	byEnding  map[fingerprint][]threadEnd
	byRequest map[fingerprint]threadEnd

	widest      int  // the most turns that a line of the log has
	hasRequests bool // some line has another as its history, and that is more than a greeting
}

// threadEnd is a thread as one line left it. It is out of date once the thread has more lines.
type threadEnd struct {
	thread *thread
	lines  int
}

func (e threadEnd) isCurrent() bool { return e.thread != nil && len(e.thread.spans) == e.lines }

// threadsOf gives the conversations of a log, in the order of the file.
func (r *reading) threadsOf(lines []*logLine) ([]*thread, error) {
	t := threader{
		reading: r, byID: map[string]*thread{}, usedIDs: map[string]bool{},
		byEnding: map[fingerprint][]threadEnd{}, byRequest: map[fingerprint]threadEnd{},
	}
	requests := make([]request, len(lines))
	for i, line := range lines {
		requests[i] = newRequest(line)
		t.widest = max(t.widest, len(line.turns))
	}
	if t.survey(requests) {
		slices.Reverse(requests)
	}
	sortByTime(requests)
	for _, request := range requests {
		if err := t.add(request); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(t.threads, func(a, b *thread) int { return cmp.Compare(a.place, b.place) })
	return t.threads, nil
}

// sortByTime puts the oldest request first, if all have times that can be read in one way only.
func sortByTime(requests []request) {
	times := make([]int64, len(requests)) // by place in the file
	for _, r := range requests {
		at := parseMoment(strings.TrimSpace(r.time))
		if at.form != datedTime || at.micros[monthFirst] != at.micros[dayFirst] {
			return
		}
		times[r.place] = at.micros[monthFirst]
	}
	slices.SortStableFunc(requests, func(a, b request) int { return cmp.Compare(times[a.place], times[b.place]) })
}

// survey looks for lines whose history another line ends with. If most come before that line, the newest is first.
func (t *threader) survey(requests []request) (newestFirst bool) {
	const several = -1
	type ending struct {
		conversation string
		turns        fingerprint
	}
	places := map[ending]int{}
	for _, r := range requests {
		for _, turns := range r.endings(unanswered(r.prints)) {
			key := ending{r.conversation, turns}
			if _, found := places[key]; found {
				places[key] = several
			} else {
				places[key] = r.place
			}
		}
	}
	backwards := 0
	for _, r := range requests {
		if len(r.prints) < 2 {
			continue
		}
		place, found := places[ending{r.conversation, r.whole(unanswered(r.history()))}]
		t.hasRequests = t.hasRequests || found && len(r.history()) > 1
		if found && place != several {
			backwards += cmp.Compare(place, r.place)
		}
	}
	return backwards > 0
}

func (t *threader) add(r request) error {
	key := cmp.Or(r.conversation, r.shared.DialogueID)
	found, start := t.byID[key], 0
	switch {
	case found != nil:
		start = t.startIn(found, r)
		if start < 0 && !r.hasTwoIDs() {
			return fmt.Errorf("the dialogue id %.80q is used twice, by conversations of which neither continues "+
				"the other; give each conversation its own", key)
		}
	case r.conversation == "":
		found, start = t.findByContent(r)
	}

	if found == nil || start < 0 {
		found, start = &thread{named: r.logLine, place: r.place}, 0
		t.threads = append(t.threads, found)
	} else {
		t.Count("lines are further requests of a conversation, and each of its turns is read once")
		if r.conversation != "" && !t.usedIDs[key] {
			found.id, t.usedIDs[key] = key, true
		}
	}
	if !r.unnamed || r.conversation != "" {
		t.byID[key] = found
	}
	t.extend(found, r, start)
	if r.conversation == "" {
		t.index(found, r)
	}
	return checkDialogue(key, "", len(found.turns))
}

// index lets later requests find a thread that now ends with this request.
func (t *threader) index(found *thread, r request) {
	end := threadEnd{found, len(found.spans)}
	endings := r.endings(r.prints)
	for i, ending := range endings {
		// One turn in common, such as a greeting or thanks, is weak evidence. It serves
		// only in a log that keeps no more, and only for a thread that is known to be of requests.
		if i > 0 || len(endings) == 1 || t.widest == 2 && len(found.spans) > 1 {
			t.byEnding[ending] = append(t.byEnding[ending], end)
		}
	}
	if t.hasRequests && len(found.spans) > 1 && len(r.prints) > 1 {
		t.byRequest[r.whole(unanswered(r.prints))] = end
	}
}

// findByContent gives the thread that ends with a request's history, or else with the same request, and the
// turn of it at which the request starts. A thread goes on in one way only, so a greeting joins no two conversations.
func (t *threader) findByContent(r request) (found *thread, start int) {
	history := r.history()
	if len(history) == 0 {
		return nil, 0
	}
	for _, ending := range []fingerprint{r.whole(history), r.whole(unanswered(history))} {
		ends := t.byEnding[ending]
		for len(ends) > 0 && !lastOf(ends).isCurrent() {
			ends = ends[:len(ends)-1]
		}
		if len(ends) > 0 {
			t.byEnding[ending] = ends
			found = lastOf(ends).thread
			return found, len(found.turns) - len(history)
		}
		delete(t.byEnding, ending)
	}
	if end := t.byRequest[r.whole(unanswered(r.prints))]; end.isCurrent() {
		return end.thread, len(end.thread.turns) - len(r.prints)
	}
	return nil, 0
}

// startIn gives the turn of a thread at which a request with its id starts, or -1 if the request does not fit.
func (t *threader) startIn(found *thread, r request) int {
	isAlone := len(r.prints) == 1
	if t.widest == 1 && r.conversation != "" && r.prints[0] != lastOf(found.prints) {
		return len(found.turns) // the log has no histories, so a repeated question is a new turn
	}
	start := found.overlap(r)
	switch {
	case start >= 0 && (!isAlone || start == 0 || start == len(found.turns)-1):
		return start
	case r.conversation == "", r.hasTwoIDs():
		return -1
	case isAlone || len(found.spans) > 1: // the history was cleared, or lines are missing
		return len(found.turns)
	}
	return -1
}

// overlap gives the turn from which a thread has most in common with a request, or -1.
func (t *thread) overlap(r request) int {
	last := len(t.prints) - 1
	best, most := -1, 0
	for start := last; start >= 0 && most < len(r.prints); start-- {
		shared := t.shared(r, start)
		// A request that branches off before the end has an edited question, or has another answer regenerated.
		branches := len(t.spans) > 1 && shared >= len(r.prints)-1
		if shared > most && (start+shared > last || shared == len(r.prints) || branches) {
			best, most = start, shared
		}
	}
	return best
}

// shared counts the turns that a request has in common with the thread from a start on.
func (t *thread) shared(r request, start int) int {
	for i, turn := range r.prints {
		if start+i == len(t.prints) {
			return i
		}
		known := t.prints[start+i]
		sameQuestion, sameAnswer := turn.question == known.question, turn.answer == known.answer
		isLatest := start+i == len(t.prints)-1
		// Many services put the passages that they found around the latest question, and not into the history.
		wasWrapped := isLatest && i < len(r.prints)-1 &&
			strings.Contains(t.turns[start+i].question, r.turns[i].question)
		switch {
		case sameQuestion && (sameAnswer || isLatest || turn.answer == 0):
		case wasWrapped && (sameAnswer || known.answer == 0):
		default:
			return i
		}
	}
	return len(r.prints)
}

// extend adds what a request says to a thread. Where the two differ, the request is the later, and stands.
func (t *threader) extend(to *thread, r request, start int) {
	shared := 0
	if start < len(to.turns) {
		shared = to.shared(r, start)
	}
	for i := range shared {
		known, turn := &to.turns[start+i], r.turns[i]
		if known.answer != "" && turn.answer != "" && to.prints[start+i].answer != r.prints[i].answer {
			t.Count("answers were generated again, and the later one is read")
		}
		known.question = turn.question
		known.rewrite = cmp.Or(turn.rewrite, known.rewrite)
		known.answer = cmp.Or(turn.answer, known.answer)
		to.prints[start+i] = turnPrint{r.prints[i].question, cmp.Or(r.prints[i].answer, to.prints[start+i].answer)}
	}
	if shared < len(r.turns) {
		for range to.turns[start+shared:] {
			t.Count("turns were taken back by a later request, and are left out")
		}
		to.turns, to.prints = to.turns[:start+shared], to.prints[:start+shared]
	}

	// A window of history counts its turns from its own start.
	offset := 0
	if shared > 0 {
		offset = to.turns[start+shared-1].number - r.turns[shared-1].number
	} else if start > 0 {
		offset = to.turns[start-1].number
	}
	for i, turn := range r.turns[shared:] {
		turn.number += offset
		to.turns = append(to.turns, turn)
		to.prints = append(to.prints, r.prints[shared+i])
	}
	if start == 0 && len(r.turns) == len(to.turns) {
		to.named = r.logLine
	}
	to.place = min(to.place, r.place)
	to.spans = append(to.spans, span{r.logLine, start})
}
