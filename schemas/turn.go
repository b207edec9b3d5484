// Package schemas holds the types that reask stores or reads from its users:
// the rows of every Parquet artifact, the manifest, and the settings of an
// experiment file. It imports nothing else of reask.
package schemas

import "strings"

// Format names the kind of file that a turn came from. It decides how the turn
// is scored and how "no answer" is spelled.
type Format string

// The formats that reask reads.
const (
	CoQA      Format = "coqa"
	QuAC      Format = "quac"
	SQuAD     Format = "squad"
	CANARD    Format = "canard"
	QReCC     Format = "qrecc"
	CAsT      Format = "cast"
	Dialogues Format = "dialogues" // users' own
	Chat      Format = "chat"      // a log of messages, as OpenAI's or ShareGPT's
	MTRAG     Format = "mtrag"
	TopiOCQA  Format = "topiocqa"
	Doc2Dial  Format = "doc2dial"
	// Labelled is texts for a classifier. Each is a dialogue of one turn: the text is
	// its question, and the label, in lower case, its answer.
	Labelled Format = "labelled"
)

// HasPassages reports whether this format has a place for passages, though users' own
// dialogues and logs may leave it empty. In the others, each turn carries its history in Context.
func (f Format) HasPassages() bool {
	switch f {
	case CANARD, QReCC, CAsT, MTRAG, TopiOCQA, Doc2Dial, Labelled:
		return false
	}
	return true
}

// IsLog reports whether this format records conversations with an assistant, whose replies are the references.
func (f Format) IsLog() bool { return f == Chat || f == MTRAG || f == TopiOCQA || f == Doc2Dial }

// ByAssistant reports whether an assistant may have written the answers, given who the user says wrote them.
// Where the user has not said, people wrote or edited those of a published set.
func (f Format) ByAssistant(authors string) bool {
	return authors == AssistantAnswers || authors == "" && (f == Chat || f == Dialogues)
}

// ReferencesByAssistant is ByAssistant for answers that serve as a reader's references.
// Those in a table of dialogues are the user's labels, unless the user says otherwise.
func (f Format) ReferencesByAssistant(authors string) bool {
	return f.ByAssistant(authors) && (f != Dialogues || authors != "")
}

// HasOfficialRule reports whether answers are scored just as the publisher's scorer does it, which knows only English.
func (f Format) HasOfficialRule() bool { return f == CoQA || f == QuAC }

// NoAnswer is the answer text that means "the passage does not say".
func (f Format) NoAnswer() string {
	switch f {
	case QuAC:
		return "CANNOTANSWER"
	case TopiOCQA:
		return "UNANSWERABLE"
	}
	return "unknown"
}

// Turn is one question of a dialogue, and one row of a split.
type Turn struct {
	ID         string `parquet:"id"` // unique within a file
	DialogueID string `parquet:"dialogue_id,dict"`
	Number     int    `parquet:"turn"` // its place, from 1; the id has the file's own number
	Format     Format `parquet:"format,dict"`
	Domain     string `parquet:"domain,dict"` // CoQA's source
	Title      string `parquet:"title,dict"`
	Section    string `parquet:"section,dict"`
	Passage    string `parquet:"passage,dict"` // without QuAC's closing CANNOTANSWER
	Question   string `parquet:"question"`
	Rewrite    string `parquet:"rewrite"` // the data set's own, or empty

	// Answer is the one that the dialogue went on with. Readers are trained on
	// it, and later turns see it in their history.
	Answer     string   `parquet:"answer"`
	Unanswered bool     `parquet:"unanswered"`      // Answer says that there is none
	Bad        bool     `parquet:"bad"`             // CoQA's bad_turn
	References []string `parquet:"references,list"` // what a prediction is scored against

	// Start and End locate QuAC's answer or CoQA's rationale in Passage, in
	// code points. Both are -1 where the file gives no place.
	Start int `parquet:"start"`
	End   int `parquet:"end"`

	// Context is the history in the formats that have no passages. Their rows
	// each carry their own, and may skip turns.
	Context []Exchange `parquet:"context,list"`

	// OtherIDs are the ids that the turn has in copies of its dialogue, and in the requests that a log has for it.
	OtherIDs []string `parquet:"other_ids,list"`

	// Judgements say which passages of a corpus are relevant. Only the stages of a search have them.
	Judgements []Judgement `parquet:"-" renamed:"judgements,list"`
	// Pool has the grade of each system's first results, where a judge or people have graded those.
	// IsPooled is then true, even if no system found anything.
	Pool     []Pooled `parquet:"-" renamed:"pool,list"`
	IsPooled bool     `parquet:"-" renamed:"is_pooled"`
}

// IDs lists the ids by which another file may name the turn, its own first.
func (t Turn) IDs() []string { return append([]string{t.ID}, t.OtherIDs...) }

// IsAnswered reports whether the dialogue went on with an answer.
func (t Turn) IsAnswered() bool { return !t.Unanswered && strings.TrimSpace(t.Answer) != "" }

// Share holds a passage once for all the turns of a dialogue. A table is read with a copy for each.
func (t *Turn) Share(before *Turn) {
	if t.Passage == before.Passage {
		t.Passage = before.Passage
	}
}

// Exchange is an earlier question with its answer.
type Exchange struct {
	Question   string `parquet:"question"`
	Answer     string `parquet:"answer"`
	Unanswered bool   `parquet:"unanswered"`
}

// Dialogue is the turns of one conversation, in order. It is never empty.
type Dialogue []Turn

// Question is a turn with what was said before it. It has the gold answer, so it is
// for training and scoring. A model that is asked gets its Query.
type Question struct {
	Turn
	History []Exchange // oldest first; shared between turns, so never written to
}

// Questions lists the turns of the dialogues, each with its history of original
// questions and gold answers.
func Questions(dialogues ...Dialogue) []Question {
	var questions []Question
	for _, dialogue := range dialogues {
		said := make([]Exchange, len(dialogue))
		for i, turn := range dialogue {
			said[i] = Exchange{turn.Question, turn.Answer, turn.Unanswered}
			history := said[:i:i]
			if !turn.Format.HasPassages() {
				history = turn.Context
			}
			questions = append(questions, Question{turn, history})
		}
	}
	return questions
}

// Group gathers consecutive turns with the same dialogue id.
func Group(turns []Turn) []Dialogue {
	var dialogues []Dialogue
	for start, end := 0, 1; start < len(turns); end++ {
		if end == len(turns) || turns[end].DialogueID != turns[start].DialogueID {
			dialogues = append(dialogues, turns[start:end:end])
			start = end
		}
	}
	return dialogues
}
