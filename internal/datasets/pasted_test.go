package datasets_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"reask/internal/datasets"
	"reask/schemas"
)

// The layouts are the frameworks' own, with their blank lines and indentation. Each takes a history and a question.
const (
	langChain = "Given the following conversation and a follow up question, rephrase the follow up question to be " +
		"a standalone question, in its original language.\n\nChat History:\n%s\nFollow Up Input: %s\n" +
		"Standalone question:"
	condensePlusContext = "\n  Given the following conversation between a user and an AI assistant and a follow up " +
		"question from user,\n  rephrase the follow up question to be a standalone question.\n\n  Chat History:\n" +
		"  %s\n  Follow Up Input: %s\n  Standalone question:"
	condenseQuestion = "Given a conversation (between Human and Assistant) and a follow up message from Human, " +
		"rewrite the message to be a standalone question that captures all relevant context from the conversation." +
		"\n\n<Chat History>\n%s\n\n<Follow Up Message>\n%s\n\n<Standalone question>\n"
	searchInstruction = "Given the above conversation, generate a search query to look up in order to get " +
		"information relevant to the conversation"
)

// saying has the user's and the assistant's messages in turn. An empty text is a message that was not sent.
func saying(texts ...string) (messages []schemas.Message) {
	for i, text := range texts {
		if text != "" {
			messages = append(messages, schemas.Message{Role: []string{"user", "assistant"}[i%2], Content: text})
		}
	}
	return messages
}

func TestAFrameworksPromptIsReadAsItsConversation(t *testing.T) {
	const asked, answer, question = "Who was Zappa?", "A composer.\nNote: he also sang.", "When did he die?"
	want := schemas.Query{
		Format: schemas.Chat, Question: question, History: []schemas.Exchange{{Question: asked, Answer: answer}},
	}
	plain := "user: " + asked + "\nassistant: " + answer
	withTools := "system: Be brief.\nuser: " + asked + "\nassistant: \n{'tool_calls': [1]}\ntool: A passage.\n" +
		"assistant: " + answer + "\n{'annotations': []}"
	for name, messages := range map[string][]schemas.Message{
		"LangChain":             saying(fmt.Sprintf(langChain, "\nHuman: "+asked+"\nAssistant: "+answer, question)),
		"a buffer's string":     saying(fmt.Sprintf(langChain, "Human: "+asked+"\nAI: "+answer, question)),
		"condense plus context": saying(fmt.Sprintf(condensePlusContext, plain, question)),
		"condense question":     saying(fmt.Sprintf(condenseQuestion, plain, question)),
		"tools":                 saying(fmt.Sprintf(condenseQuestion, withTools, question)),
		"a last instruction":    saying(asked, answer, question, "", searchInstruction),
	} {
		if got, err := datasets.QueryOf(messages); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
	}
	got, err := datasets.QueryOf(saying(fmt.Sprintf(condenseQuestion, "", asked)))
	if err != nil || got.Question != asked || len(got.History) > 0 {
		t.Errorf("a first turn gave %+v and %v", got, err)
	}
}

func TestAnyOtherPromptIsRefusedWithWhatToSend(t *testing.T) {
	for _, messages := range [][]schemas.Message{
		saying(fmt.Sprintf(langChain, "[HumanMessage(content='Who?'), AIMessage(content='Bo.')]", "Why?")),
		saying(fmt.Sprintf(langChain, "Human: Who?\nAssistant: Bo.", "Why?") + " Reply in JSON."),
		saying("Formuliere die Frage um.\nUser: Wer?\nAssistant: Bo.\nFrage: Warum?"),
		saying("Make the question clear.\n<chat_history>\nWho?\nBo.\n</chat_history>\nWhy?"),
		saying("Rephrase this as a standalone question. We spoke of Bo. Why did he go?"),
		saying("Who?", "Bo.", "Rewrite the follow-up as a self-contained query: Why?"),
		saying("Who?", "", "Rewrite the follow-up as a self-contained query: Why?"),
		saying("Who?", "Bo.", searchInstruction),
	} {
		if got, err := datasets.QueryOf(messages); !strings.Contains(fmt.Sprint(err), "send each turn as a message") {
			t.Errorf("%q gave %+v and %v", messages, got, err)
		}
	}
}

func TestAUsersOwnWordsAreNotTakenForAPrompt(t *testing.T) {
	for _, question := range []string{
		"How do I generate a search query from the conversation?",
		"What is a standalone question?",
		"Write a search query for red shoes.",
		"Why did your bot say this?\nUser: hello\nAssistant: goodbye",
		"Where is my chat history?",
	} {
		if got, err := datasets.QueryOf(saying("Hello.", "Hello.", question)); err != nil || got.Question != question {
			t.Errorf("%q gave %+v and %v", question, got, err)
		}
	}
}

func FuzzAStockPromptGivesItsQuestionOrIsRefused(f *testing.F) {
	for _, history := range []string{"", "Human: a\nAI: b", "user:", "tool: {'a': 1}\n", "a\nHuman:"} {
		f.Add(history)
	}
	f.Fuzz(func(t *testing.T, history string) {
		for _, stock := range []string{langChain, condensePlusContext, condenseQuestion} {
			got, err := datasets.QueryOf(saying(fmt.Sprintf(stock, history, "Why?")))
			if err == nil && got.Question != "Why?" {
				t.Errorf("the history %q gives the question %q", history, got.Question)
			}
		}
	})
}
