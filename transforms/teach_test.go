package transforms

import (
	"testing"

	"reask/schemas"
)

func TestAStudentLearnsOnlyWhatItsTeacherChose(t *testing.T) {
	const question, rewritten = "When?", "When does the ferry leave?"
	const fellBack, lacks = "fell back on them", "has no rewrite for them"
	for _, c := range []struct {
		name           string
		teacher        schemas.Rewrite
		lesson, reason string
	}{
		{"a rewrite", schemas.Rewrite{Text: rewritten}, rewritten, ""},
		{"a copy that the model wrote", schemas.Rewrite{Text: question}, question, ""},
		{"a question that a router let stand", schemas.Rewrite{Text: question, Skipped: true}, question, ""},
		{"a rewrite from a file", schemas.Rewrite{Text: rewritten, Skipped: true}, rewritten, ""},
		{"a failure", schemas.Rewrite{Text: question, Fallback: schemas.FallbackRefused}, "", fellBack},
		{"a guard's decision", schemas.Rewrite{Text: question, Fallback: schemas.FallbackAltered}, "", fellBack},
		{"a turn that a file lacks", schemas.Rewrite{Text: question, Skipped: true, Lacking: true}, "", lacks},
	} {
		lesson, reason := lessonOf(schemas.Turn{Question: question}.RewrittenBy(c.teacher))
		if lesson != c.lesson || reason != c.reason {
			t.Errorf("%s: got %q and %q, want %q and %q", c.name, lesson, reason, c.lesson, c.reason)
		}
	}
}
