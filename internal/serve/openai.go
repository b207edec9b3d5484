package serve

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"reask/models/exported"
	"reask/schemas"
)

// modelName is the server's own. A request may name any, so that a client changes only its base URL.
const modelName = "reask"

// completionRequest has the fields of OpenAI's request that bear on the form of the reply.
type completionRequest struct {
	N      int  `json:"n"`
	Stream bool `json:"stream"`
}

// completion is OpenAI's reply, or a chunk of one.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	// Reask is no field of OpenAI's. It tells a question that fell back from one that was left alone.
	Reask exported.Result `json:"reask"`
}

type choice struct {
	Index        int              `json:"index"`
	Message      *schemas.Message `json:"message,omitempty"`
	Delta        *schemas.Message `json:"delta,omitempty"`
	FinishReason string           `json:"finish_reason"`
}

// complete answers with the rewrite as the assistant's message. A stream has all of it
// in one chunk, since a text is known to be usable only once it is whole.
func complete(w http.ResponseWriter, asked request, result exported.Result) {
	message := &schemas.Message{Role: schemas.AssistantRole, Content: result.Rewrite}
	reply := completion{ID: "chatcmpl-" + rand.Text(), Created: time.Now().Unix(), Model: modelName, Reask: result}
	if !asked.Stream {
		reply.Object = "chat.completion"
		reply.Choices = []choice{{Message: message, FinishReason: "stop"}}
		send(w, http.StatusOK, reply)
		return
	}
	reply.Object = "chat.completion.chunk"
	reply.Choices = []choice{{Delta: message, FinishReason: "stop"}}
	chunk, _ := json.Marshal(reply) // it has only texts and whole numbers
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk) // it fails only if the client has left
}

func listModels(w http.ResponseWriter, _ *http.Request) {
	model := map[string]any{"id": modelName, "object": "model", "created": 0, "owned_by": modelName}
	send(w, http.StatusOK, map[string]any{"object": "list", "data": []any{model}})
}
