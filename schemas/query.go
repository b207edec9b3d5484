package schemas

import "strings"

// Query is all that a rewriter or a consumer may see of a turn. It has no gold answer.
type Query struct {
	ID       string // the turn's
	Format   Format
	Title    string
	Section  string
	Passage  string
	Question string     // for a consumer, its rewrite
	History  []Exchange // oldest first; shared between turns, so never written to
}

// Topic joins the query's title and section. It is empty for a chat.
func (q Query) Topic() string { return strings.Trim(q.Title+", "+q.Section, ", ") }

// Output is what a consumer made of a query.
type Output struct {
	Text string // such as an answer or a label
	Hits []Hit  // those of a search, best first
}

// Stored is the output as a table holds it: its text, or the ids of its hits with one on each line.
func (o Output) Stored() string {
	if o.Hits == nil {
		return o.Text
	}
	return strings.Join(o.Ranked(), "\n")
}

// Ranked returns the ids of a search's hits. It also reads them from the stored form, which has no scores.
func (o Output) Ranked() []string {
	if o.Text != "" {
		return strings.Split(o.Text, "\n")
	}
	ids := make([]string, len(o.Hits))
	for i, hit := range o.Hits {
		ids[i] = hit.ID
	}
	return ids
}

// Failed reports whether the consumer gave no usable reply. Such an output is never scored.
func (o Output) Failed() bool { return o.Text == NoReply }

// Query leaves out what the turn is scored against.
func (q Question) Query() Query {
	return Query{
		ID:       q.ID,
		Format:   q.Format,
		Title:    q.Title,
		Section:  q.Section,
		Passage:  q.Passage,
		Question: q.Question,
		History:  q.History,
	}
}

// Queries gives the Query of each question.
func Queries(questions []Question) []Query {
	queries := make([]Query, len(questions))
	for i, q := range questions {
		queries[i] = q.Query()
	}
	return queries
}
