package schemas

import "time"

// Round is one asking of the services that an experiment tests. Its name enters the keys of the tests that ask
// a service, so a later round never replaces the stages of an earlier run.
type Round struct {
	Name string
	// Fresh is true if every request is sent again. Otherwise stored replies serve, however old they are.
	Fresh bool
	// Regrade is true if a judge also grades each passage again. Grades are labels, which any other round keeps.
	Regrade bool
}

// Span is the time in which some replies were received.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Join gives the shortest span that covers both. A zero span covers nothing.
func (s Span) Join(other Span) Span {
	if s.To.IsZero() {
		return other
	}
	if !other.To.IsZero() && other.From.Before(s.From) {
		s.From = other.From
	}
	if other.To.After(s.To) {
		s.To = other.To
	}
	return s
}

// Has reports whether a time lies within the span.
func (s Span) Has(t time.Time) bool { return !t.Before(s.From) && !t.After(s.To) }
