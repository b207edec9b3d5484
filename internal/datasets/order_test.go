package datasets_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"reask/internal/datasets"
	"reask/internal/records"
	"reask/internal/records/recordstest"
)

const (
	messageTable = "conversation_id,sender,content\nm,agent,Welcome!\nm,customer,Who runs the mill?\n" +
		"m,system,Joined\nm,agent,Bo.\nm,customer,Since when?\nm,,\nm,agent,1990.\n"
	newestFirst = `{"sessionId": "m", "timestamp": "2025-05-01T08:01:00Z", "input": "Since when?", "output": "1990."}
{"sessionId": "m", "timestamp": "2025-05-01T08:00:00Z", "input": "Who runs the mill?", "output": "Bo."}`
)

func TestATableMayHaveARowForEachMessage(t *testing.T) {
	rows := messageTable[strings.IndexByte(messageTable, '\n'):]
	for _, c := range []struct {
		content string
		columns records.Columns
	}{
		{messageTable, nil},
		{"Thread ID,Role,Message" + rows, nil},
		{"chat_id,speaker,text" + strings.ReplaceAll(rows, "\nm,c", "\n,c"), nil},
		{"chat_id,author_type,body,sender" + strings.ReplaceAll(rows[:len(rows)-1], "\n", ",Al\n")[3:] + ",Al", nil},
		{"Fall,Wer,Inhalt" + rows, records.Columns{"dialogue_id": "Fall", "role": "Wer", "text": "Inhalt"}},
		{messageTable, records.Columns{"question": "content"}},
		{messageTable, records.Columns{"question": "content", "answer": "content"}},
		{"chat_id,turn,role,text\nm,2,user,Since when?\nm,2,bot,1990.\nm,1,user,Who runs the mill?\nm,1,bot,Bo.", nil},
	} {
		got, findings := readWith(t, c.content, c.columns)
		equal(t, c.content, transcript(got), millTurns)
		equal(t, "the names are found", c.columns.CheckFound(findings), nil)
	}
	const byAgents = "chat_id,role,question,answer\nm,agent,Who runs the mill?,Bo.\nm,agent,Since when?,1990."
	asked := read(t, write(t, byAgents))
	equal(t, "a role beside a question is the asker's job", transcript(asked), millTurns)
}

func TestAnErrorAdvisesNoFlagThatWouldMisreadMessages(t *testing.T) {
	for content, want := range map[string]string{
		"chat_id,Side,text\nm,customer,Who?\n":  "as in --columns role=Side,text=NAME",
		"chat_id,sender,Inhalt\nm,agent,Hi\n":   "as in --columns role=sender,text=NAME",
		"chat_id,Wer,text\nm,Kunde,Wer?\n":      "--columns role=NAME,text=NAME if a row is one message",
		"Fall,Wer,Inhalt\nm,Kunde,Wer?\n":       "--columns role=NAME,text=NAME if a row is one message",
		"id,messages\nm,Who?\n":                 "line 2: the messages are missing, or not a list",
		"Fall,role,text\nm,user,Who?\n":         "as in --columns dialogue_id=NAME",
		"chat_id,sender,text\nm,Al Moe,Who?\n":  `line 2: reask does not know the role "Al Moe"`,
		"chat_id,role,text\nm,user,A?\nm,,B.\n": `line 3: "role" is empty`,
	} {
		path := write(t, content)
		_, err := datasets.Read(path, "")
		rejected(t, err, path, want)
	}
}

func TestARowWithoutAQuestionIsCountedAndLeftOut(t *testing.T) {
	for _, content := range []string{
		"dialogue_id,kind,question,answer\nm,chat,Who runs the mill?,Bo.\nm,call,,\nm,chat,Since when?,1990.\n",
		"dialogue_id,turn,question,answer\nm,,,Welcome!\n,1,Who runs the mill?,Bo.\n,2,Since when?,1990.\n",
	} {
		got, findings := readWith(t, content, nil)
		equal(t, content, transcript(got), millTurns)
		noted(t, findings, "1 rows have no question, and are left out")
	}
}

// timedTurns has the later turn first.
func timedTurns(header, earlier, later string) string {
	return fmt.Sprintf("dialogue_id,question,answer,%s\nm,Since when?,1990.,%q\nm,Who runs the mill?,Bo.,%q\n",
		header, later, earlier)
}

func TestRowsAreReadInTheOrderOfTheirTimes(t *testing.T) {
	equal(t, "a trace", transcript(read(t, write(t, newestFirst))), millTurns)
	for _, times := range [][2]string{
		{"2025-05-01T10:00:00+02:00", "2025-05-01T09:00:00Z"},
		{"2025-05-01 10:00:00.25+02", "2025-05-01 04:00:00.5 -0400"},
		{"2025-05-01T09:59:59.9", "2025-05-01 10:00:00 UTC"},
		{"2025-05-01", "2025/5/1 0:01"},
		{"999999999", "1000000000.5"},
		{"1746086400000", "1746086401"},
		{"1746086400000000", "1746086400000001000"},
		{"45778.25", "45778,5"},
		{"31/01/2025 23:59", "01/02/2025 00:01"},
		{"1/31/25 11:59 PM", "2/1/25 12:01 AM"},
		{"01/02/2025 9:59", "01/02/2025 10:00"},
		{"02.01.2025 10:00", "01.02.2025 09:00"},
		{"Thu, 01 May 2025 09:00:00 GMT", "May 2nd, 2025 at 8:00 am"},
		{"Wed Apr 30 23:00:00 2025", "1-May-25"},
		{"23:59:30", "00:00:10"},
		{"9", "10"},
	} {
		for _, header := range []string{"timestamp", "Created At"} {
			content := timedTurns(header, times[0], times[1])
			got, findings := readWith(t, content, nil)
			equal(t, content, transcript(got), millTurns)
			noted(t, findings, "1 dialogues have rows out of order, and are read from the oldest")

			lines := strings.Split(content, "\n")
			inOrder := lines[0] + "\n" + lines[2] + "\n" + lines[1]
			equal(t, inOrder, transcript(read(t, write(t, inOrder))), millTurns)
		}
	}
	apart := "dialogue_id,date,time,question,answer\nm,2025-05-03,08:00,Since when?,1990.\n" +
		"m,2025-05-01,09:00,Who runs the mill?,Bo.\n"
	equal(t, "a date and a time of day", transcript(read(t, write(t, apart))), millTurns)
	named, _ := readWith(t, timedTurns("Zeit", "1.5.2025", "2.5.2025"), records.Columns{"time": "Zeit"})
	equal(t, "a user's own name", transcript(named), millTurns)
}

func TestTypedTimesKeepTheirSeconds(t *testing.T) {
	earlier := time.Date(2025, 2, 1, 9, 0, 5, 0, time.UTC)
	later := earlier.Add(time.Second)
	type row struct {
		ID       string    `parquet:"dialogue_id"`
		Question string    `parquet:"question"`
		Answer   string    `parquet:"answer"`
		Time     time.Time `parquet:"time,timestamp(millisecond)"`
	}
	table := recordstest.Parquet(t,
		row{"m", "Since when?", "1990.", later}, row{"m", "Who runs the mill?", "Bo.", earlier},
	)
	equal(t, "Parquet", transcript(read(t, write(t, table))), millTurns)
	book := recordstest.Workbook(t, map[string][][]any{"Log": {
		{"Export"}, {}, {"dialogue_id", "question", "answer", "time"},
		{"m", "Since when?", "1990.", later}, {}, {"m", "Who runs the mill?", "Bo.", earlier},
	}})
	equal(t, "a sheet that shows only the day", transcript(read(t, book)), millTurns)
}

func TestWhatIsNoTimeOrdersNothing(t *testing.T) {
	for _, content := range []string{
		timedTurns("time", "0.8", "2.5"), timedTurns("time", "800", "45000"), timedTurns("time", "1s", "2s"),
		timedTurns("date", "1990-01-01", "2020-01-01"), timedTurns("timestamp", "", ""),
	} {
		equal(t, content, read(t, write(t, content))[0][0].Question, "Since when?")
	}
	for content, want := range map[string]string{
		timedTurns("time", "01/02/2025", "02/01/2025"): `"m" depends on whether dates such as "02/01/2025"`,
		timedTurns("time", "13/02/2025", "02/14/2025"): `line 3: "13/02/2025" has the day first, and "02/14/2025"`,
		timedTurns("time", "yesterday", "2025-01-02"):  `line 3: "yesterday" is no time`,
	} {
		path := write(t, content)
		_, err := datasets.Read(path, "")
		rejected(t, err, path, want)
	}
}

func TestMessagesWithTheSameTimeKeepEachAnswerAfterItsQuestion(t *testing.T) {
	rows := []string{
		"m,user,Who runs the mill?,1700000001", "m,bot,Bo.,1700000001",
		"m,user,Since when?,1700000002", "m,bot,1990.,1700000002",
		"n,user,Hello?,1700000001", "n,bot,Hello.,1700000003",
	}
	for name, order := range map[string][]int{
		"interleaved": {0, 4, 1, 2, 3, 5}, "backwards": {3, 5, 2, 1, 4, 0},
		"sorted from the newest": {2, 5, 3, 0, 1, 4}, "shuffled": {1, 5, 2, 0, 4, 3},
	} {
		content := "chat_id,role,text,time\n"
		for _, i := range order {
			content += rows[i] + "\n"
		}
		equal(t, name, transcript(read(t, write(t, content))), append(millTurns, "n#1 Hello? > Hello."))
	}
}

// Any two texts in a column of times give both turns, or an error.
func FuzzTimes(f *testing.F) {
	f.Add("2025-05-01 10:00:00.25+02", "1/31/25 11:59 PM")
	f.Add("1e18", "Thu, 01 May 2025 09:00:00 GMT")
	f.Fuzz(func(t *testing.T, earlier, later string) {
		got, err := datasets.Read(write(t, timedTurns("time", earlier, later)), "")
		if err == nil && !strings.Contains(earlier+later, `"`) && len(transcript(got)) != 2 {
			t.Errorf("the turns are %q", transcript(got))
		}
	})
}
