package datasets_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"reask/internal/datasets"
	"reask/internal/records"
)

// millTurns is the transcript of the conversation that the tests of shapes and orders write in many ways.
var millTurns = []string{"m#1 Who runs the mill? > Bo.", "m#2 Who runs the mill? > Bo. | Since when? > 1990."}

// listed writes that conversation with a pattern for each side. The aside comes before the first answer.
func listed(user, assistant, aside string) string {
	return "[" + fmt.Sprintf(user, "Who runs the mill?") + "," + aside + fmt.Sprintf(assistant, "Bo.") + "," +
		fmt.Sprintf(user, "Since when?") + "," + fmt.Sprintf(assistant, "1990.") + "]"
}

func inRecord(messages string) string { return `{"id": "m", "messages": ` + messages + "}" }

const (
	plainUser      = `{"role": "user", "content": %q}`
	plainAssistant = `{"role": "assistant", "content": %q}`
	openRequest    = `[{"role": "user", "content": "Who runs the mill?"}, {"role": "assistant", "content": "Bo."},
		{"role": "user", "content": "Since when?"}]`

	chatTree = `[{"id": "m", "title": "Mill", "current_node": "g", "mapping": {
	"g": {"parent": "f", "message": {"author": {"role": "assistant"}, "recipient": "all",
		"content": {"content_type": "text", "parts": ["1990."]}}},
	"old": {"parent": "f", "message": {"author": {"role": "assistant"}, "content": {"parts": ["1890."]}}},
	"root": {"parent": null, "message": null},
	"a": {"parent": "root", "message": {"author": {"role": "user"},
		"content": {"content_type": "user_editable_context", "user_instructions": "Be brief."}}},
	"b": {"parent": "a", "message": {"author": {"role": "user"}, "content": {"content_type": "multimodal_text",
		"parts": [{"content_type": "image_asset_pointer"}, "Who runs the mill?"]}}},
	"c": {"parent": "b", "message": {"author": {"role": "assistant"},
		"content": {"content_type": "reasoning_recap", "content": "Thought for 2s"}}},
	"d": {"parent": "c", "message": {"author": {"role": "assistant"}, "recipient": "web",
		"content": {"content_type": "text", "parts": ["search mill"]}}},
	"e": {"parent": "d", "message": {"author": {"role": "assistant"}, "content": {"parts": ["Bo."]}}},
	"f": {"parent": "e", "message": {"author": {"role": "user"}, "content": {"parts": ["Since when?"]}}}}}]`

	pythonCell = `,id,messages` + "\n" + `0,m,"[{'role': 'user', 'content': ""Who runs the mill?"", 'n': -1.5}, ` +
		`{'role': 'assistant', 'content': 'B\x6f.', 'tool_calls': None, 'ok': True}, ` +
		`{'role': 'user', 'content': 'Since when?'}, {'role': 'assistant', 'content': '1990.'}]"` + "\n"
)

var messageShapes = map[string]string{
	"Bedrock": inRecord(listed(`{"role": "user", "content": [{"text": %q}]}`,
		`{"role": "assistant", "content": [{"reasoningContent": {"reasoningText": {"text": "Al?"}}}, {"text": %q}]}`,
		`{"role": "assistant", "content": [{"toolUse": {}}]}, {"role": "user", "content": [{"toolResult": {}}]},`)),
	"Gemini": `{"id": "m", "contents": ` + listed(
		`{"role": "user", "parts": [{"text": %q, "function_response": null}]}`,
		`{"role": "model", "parts": [{"text": "Al?", "thought": true}, {"text": %q, "thought": false}]}`,
		`{"role": "model", "parts": [{"functionCall": {}}]}, {"role": "user", "parts": [{"functionResponse": {}}]},`,
	) + "}",
	"Responses": inRecord(listed(`{"type": "message", "role": "user", "content": [{"type": "input_text", "text": %q}]}`,
		`{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": %q}]}`,
		`{"type": "reasoning", "summary": []}, {"type": "web_search_call"}, {"type": "computer_call_output"},`)),
	"Assistants": inRecord(listed(`{"role": "user", "content": [{"type": "text", "text": {"value": %q}}]}`,
		plainAssistant, "")),
	"LangChain": inRecord(listed(
		`{"type": "human", "data": {"content": %q}}`, `{"type": "ai", "data": {"content": %q}}`,
		`{"type": "tool", "data": {"content": "Al"}},`)),
	"LangChain, serialised": inRecord(listed(
		`{"lc": 1, "type": "constructor", "id": ["langchain", "HumanMessage"], "kwargs": {"content": %q}}`,
		`{"lc": 1, "type": "constructor", "id": ["langchain", "AIMessageChunk"], "kwargs": {"content": %q}}`, "")),
	"LlamaIndex": `{"class_name": "SimpleChatStore", "store": {"m": ` + listed(
		`{"role": "user", "blocks": [{"block_type": "text", "text": %q}]}`,
		`{"role": "assistant", "blocks": [{"block_type": "thinking", "content": "Al?"}, {"text": %q}]}`, "") + "}}",
	"OpenTelemetry": inRecord(listed(`{"role": "user", "parts": [{"type": "text", "content": %q}]}`,
		`{"role": "assistant", "parts": [{"type": "reasoning", "content": "Al?"}, {"type": "text", "content": %q}]}`,
		`{"role": "user", "parts": [{"type": "tool_call_response", "response": "Al"}]},`)),
	"parts with values": inRecord(listed(`{"role": "user", "content": [{"type": "text", "value": %q}]}`,
		plainAssistant, "")),
	"Open WebUI": `[{"id": "m", "chat": {"messages": ` + listed(plainUser,
		`{"role": "assistant", "content": "<details type=\"reasoning\" done=\"true\">\n> Al?\n</details>\n%s"}`, "",
	) + "}}]",
	"Claude": `[{"uuid": "e", "chat_messages": []}, {"uuid": "m", "chat_messages": ` + listed(
		`{"sender": "human", "text": %q, "content": []}`,
		`{"sender": "assistant", "text": "Al? %s", "content": [{"type": "thinking"}, {"type": "text", "text": %[1]q}]}`,
		"") + "}]",
	"ChatGPT":  chatTree,
	"thoughts": inRecord(listed(plainUser, `{"role": "assistant", "content": "<think>Al, or not?</think>\n%s"}`, "")),
	"a reply beside its request": `{"id": "m", "request": {"messages": ` + openRequest + `},
		"response": {"choices": [{"message": {"role": "assistant", "content": "1990."}}]}}`,
	"a reply as text": `{"id": "m", "messages": ` + openRequest + `, "response": "1990."}`,
	"a trace":         `{"sessionId": "m", "input": ` + openRequest + `, "output": {"role": "ai", "content": "1990."}}`,
	"newest first": inRecord(`[{"role": "assistant", "content": "1990.", "created_at": 1700000009},
		{"role": "user", "content": "Since when?", "created_at": 1700000009},
		{"role": "assistant", "content": "Bo.", "created_at": 1700000002},
		{"role": "user", "content": "Who runs the mill?", "created_at": 1700000001}]`),
	"Python's quotes": pythonCell,
	"NumPy's arrays": "id,messages\nm,\"" + strings.ReplaceAll(listed(
		`{'role': 'user', 'content': array([{'text': '%s'}], dtype=object)}`, `{'role': 'ai', 'content': '%s'}`, "",
	), "},{", "}\n {") + "\"\n",
}

func noted(t *testing.T, findings records.Findings, want string) {
	t.Helper()
	if !slices.Contains(findings.Notes, want) {
		t.Errorf("the notes %q lack %q", findings.Notes, want)
	}
}

func TestEveryShapeOfMessagesGivesTheSameConversation(t *testing.T) {
	for name, content := range messageShapes {
		t.Run(name, func(t *testing.T) { equal(t, "turns", transcript(read(t, write(t, content))), millTurns) })
	}
	bare := strings.NewReplacer(",id,", ",", ",m,", ",").Replace(pythonCell)
	equal(t, "a table of nothing but messages", len(transcript(read(t, write(t, bare)))), 2)
}

func TestWhatIsNoPartOfAConversationIsCounted(t *testing.T) {
	_, findings := readWith(t, chatTree, nil)
	equal(t, "notes", findings.Notes, []string{
		"1 messages are on branches that the user left, and are left out",
		"1 parts of messages are not text, and are left out",
		"1 system and developer messages are left out",
		"1 thoughts of the assistant's are left out",
		"1 tool calls are left out",
		`these columns are unused: "messages.recipient", "title"`,
	})
	for old, want := range map[string]string{
		`"current_node": "g"`: `"current_node" is missing`, `"parent": null`: "has a loop",
	} {
		path := write(t, strings.Replace(chatTree, old, `"parent": "g"`, 1))
		_, err := datasets.Read(path, "")
		rejected(t, err, path, want)
	}
}

func TestAThoughtIsNoPartOfAnAnswerAndAUsersTagsAreText(t *testing.T) {
	for _, content := range []string{
		chat("a", "<think>Why?</think> Who?", "<think>Al?</think>Bo."),
		"session_id,question,answer\na,<think>Why?</think> Who?,<think>Al?</think>Bo.\n",
	} {
		got, findings := readWith(t, content, nil)
		equal(t, "turns", transcript(got), []string{"a#1 <think>Why?</think> Who? > Bo."})
		noted(t, findings, "1 thoughts of the assistant's are left out")
	}
	equal(t, "a thought that never ends", transcript(read(t, write(t, chat("a", "Who?", "<think>Al")))),
		[]string{"a#1 Who? > "})
}

func TestAnOversizedMessageIsCutAndCounted(t *testing.T) {
	long := "x" + strings.Repeat("é", 60_000)
	for _, content := range []string{
		chat("a", long, "Bo.", "Who?", long),
		"session_id,question,answer\na," + long + ",Bo.\na,Who?," + long,
		"session_id,role,text\na,user," + long + "\na,bot,Bo.\na,user,Who?\na,bot," + long,
	} {
		got, findings := readWith(t, content, nil)
		for _, text := range []string{got[0][0].Question, got[0][1].Answer, got[0][1].References[0]} {
			equal(t, "a beginning of whole characters", text == long[:99_999] && utf8.ValidString(text), true)
		}
		noted(t, findings, "2 messages are over 100 kB, and are cut to that length")
	}
}

// Whatever a user wrote comes back from a cell in Python's quotes as it does from JSON.
func FuzzPythonCell(f *testing.F) {
	for _, seed := range []string{"it's", `a \ "b"`, "None, [True]", "é\n\x01", "array("} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		quoted := fmt.Sprintf("%+q", text)
		quoted = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(quoted[1 : len(quoted)-1])
		cell, _ := json.Marshal("[{'role': 'user', 'content': 'Q" + quoted + "'}]")
		got, err := datasets.ParseQuery(cell)
		if len(text) < 100_000 && (err != nil || got.Question != strings.TrimSpace("Q"+text)) {
			t.Errorf("%q gives %q and %v", text, got.Question, err)
		}
		cell, _ = json.Marshal("[" + text)
		_, _ = datasets.ParseQuery(cell) // it must only not crash
	})
}
