package schemas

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

// Output is what a consumer made of a query.
type Output struct {
	Text string // such as an answer, a label, or a Ranking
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
