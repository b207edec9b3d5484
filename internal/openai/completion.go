package openai

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"reask/internal/service"
	"reask/internal/thought"
)

const maxReplyMiB = 8

// read makes a reply of a response. Its error is transient if another attempt may succeed,
// and a *refusal if another request may.
func (c *Client) read(response service.Response, request Request) (Reply, error) {
	if why, complains := complaintIn(response); complains {
		return Reply{}, c.explain(why, request.dialogue())
	}
	reply, err := replyIn(response, request)
	reply.Text = c.service.Blank(reply.Text)
	return reply, err
}

// endings has the values of finish_reason that are known. Gateways pass on their providers' own.
var endings = map[string]Ending{
	"stop": Finished, "eos": Finished, "eos_token": Finished, "end_turn": Finished, "stop_sequence": Finished,
	"complete": Finished, "": Finished, // some servers never give a reason

	"length": CutOff, "max_tokens": CutOff, "model_length": CutOff, "model_context_window_exceeded": CutOff,

	"content_filter": Refused, "content_filtered": Refused, "refusal": Refused, "safety": Refused,
	"recitation": Refused, "blocklist": Refused, "prohibited_content": Refused, "spii": Refused,
	"guardrail_intervened": Refused, "sensitive": Refused,
}

// abandoned has the reasons with which a server gives up a reply that it had begun.
var abandoned = map[string]bool{"abort": true, "error": true, "insufficient_system_resource": true}

// replyIn reads a chat completion.
func replyIn(answer service.Response, request Request) (Reply, error) {
	completion := gjson.ParseBytes(answer.Content)
	choice := completion.Get("choices.0")
	content, declined := textOf(choice.Get("message.content")), choice.Get("message.refusal").Str != ""
	reason, _, _ := strings.Cut(strings.ToLower(choice.Get("finish_reason").String()), ":") // Gemini adds a cause
	if !gjson.ValidBytes(answer.Content) || abandoned[reason] || reason == "" && content == "" && !declined {
		// The content is not quoted, as it may be the beginning of a reply about the dialogue.
		return Reply{}, service.Transient(fmt.Errorf("the reply is no whole chat completion (%d bytes of %s): "+
			"check the URL, and any proxy before the server",
			len(answer.Content), http.DetectContentType(answer.Content)))
	}

	reply := metered(completion.Get("usage"), request)
	text, closed := withoutThought(content, request.dialogue())
	switch ending := endings[reason]; {
	case declined || ending == Refused:
		reply.Ending = Refused
	case ending == "" || ending == Finished && !closed:
		reply.Ending = Unfinished
	default:
		reply.Text, reply.Ending = text, ending
	}
	return reply, nil
}

// textOf reads a message's content, which is a text or a list of parts. Mistral's thoughts are parts of another type.
func textOf(content gjson.Result) string {
	text := content.Str
	for _, part := range content.Get(`#(type=="text")#.text`).Array() {
		text += part.Str
	}
	return text
}

// withoutThought is thought.Strip, except where a reply repeats a closing tag that the dialogue speaks about.
func withoutThought(content, dialogue string) (text string, closed bool) {
	const tag = "</think>"
	text = strings.TrimSpace(content)
	if strings.Contains(dialogue, tag) && !strings.HasPrefix(text, "<") && !strings.Contains(text, tag+"\n") {
		return text, true
	}
	return thought.Strip(text)
}

// missingTokens is how many of a prompt's tokens a server must have left out before that is taken for a cut.
const missingTokens = 512

// metered returns a reply that has only what its usage says.
func metered(usage gjson.Result, request Request) Reply {
	count := func(field string) int { return int(max(0, usage.Get(field).Int())) }
	prompt := count("prompt_tokens")
	return Reply{
		PromptTokens: prompt,
		// Gemini counts its thoughts only in the total.
		CompletionTokens: max(count("completion_tokens"), count("total_tokens")-prompt),
		Unmetered:        prompt == 0,
		Truncated:        prompt > 0 && prompt+missingTokens < request.fewestTokens(),
	}
}
