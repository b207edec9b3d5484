package schemas

// Message is one message of a conversation, as chat models take it.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// The roles of messages.
const (
	SystemRole    = "system"
	UserRole      = "user"
	AssistantRole = "assistant"
)
