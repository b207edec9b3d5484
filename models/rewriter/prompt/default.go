package prompt

import "reask/schemas"

// ChatTemplate is the user's message of a chat model that remembers no prompt. The question is laid out like the
// earlier ones, so a turn's prompt begins with nearly all of the one before, and a model reads that once.
const ChatTemplate = "{history}Q: {question}"

// Chat is the whole prompt of such a model. docs/results.md says how it was chosen.
func Chat() schemas.Prompt {
	return schemas.Prompt{
		Titles:      true,
		History:     -1,
		AnswerWords: 20,
		MaxTokens:   1536,
		Template:    ChatTemplate,
		Chat:        true,
		System: "Rewrite the last question so that it names what it is about. " +
			"Replace every pronoun with a name from the conversation. Never answer it.",
		Examples: examples(),
	}
}

func examples() []schemas.PromptExample {
	return []schemas.PromptExample{
		{
			History: []schemas.PromptTurn{
				{Question: "Who wrote Frankenstein?", Answer: "Mary Shelley wrote it, and published it in 1818."},
			},
			Question: "Where was she born?",
			Rewrite:  "Where was Mary Shelley born?",
		},
		{
			History: []schemas.PromptTurn{
				{
					Question: "How do I descale an espresso machine?",
					Answer:   "Run a solution of citric acid through the boiler, then flush it twice with fresh water.",
				},
			},
			Question: "Thanks. How often should I do that?",
			Rewrite:  "How often should I descale an espresso machine?",
		},
		{
			History: []schemas.PromptTurn{
				{Question: "Tell me about the Panama Canal.", Answer: "It links the Atlantic and the Pacific."},
				{Question: "Who built it?", Answer: "France began it, and the United States finished it."},
			},
			Question: "What were the main problems?",
			Rewrite:  "What were the main problems with the Panama Canal?",
		},
		{
			History: []schemas.PromptTurn{
				{
					Question: "What is a mortgage escrow account?",
					Answer:   "It is an account in which your lender holds money for property taxes and insurance.",
				},
			},
			Question: "How long do Galapagos tortoises live?",
			Rewrite:  "How long do Galapagos tortoises live?",
		},
		{
			History: []schemas.PromptTurn{
				{Question: "which band recorded hotel california", Answer: "The Eagles"},
				{Question: "who was their drummer", Answer: "Don Henley"},
			},
			Question: "what else did this musician record",
			Rewrite:  "what else did Don Henley record",
		},
		{
			History: []schemas.PromptTurn{
				{Question: "What is type 2 diabetes?", Answer: "A disease in which the body resists insulin."},
			},
			Question: "What are the symptoms?",
			Rewrite:  "What are the symptoms of type 2 diabetes?",
		},
		{
			History: []schemas.PromptTurn{
				{
					Question: "Why did the Roman Republic fall?",
					Answer:   "Civil wars and powerful generals weakened it.",
				},
			},
			Question: "Interesting. What happened next?",
			Rewrite:  "What happened after the fall of the Roman Republic?",
		},
		{
			History: []schemas.PromptTurn{
				{Question: "How do I back up a Postgres database?", Answer: "Use pg_dump to write it to a file."},
			},
			Question: "and restoring?",
			Rewrite:  "How do I restore a Postgres database?",
		},
		{
			History: []schemas.PromptTurn{
				{
					Question: "How do I create a backup in Postgres?",
					Answer:   "Use pg_dump to write the database to a file.",
				},
			},
			Question: "Kubernetes pod restart policy",
			Rewrite:  "Kubernetes pod restart policy",
		},
		{
			History: []schemas.PromptTurn{
				{Question: "Who is Serena Williams?", Answer: "An American tennis player."},
				{Question: "When did she turn professional?", Answer: "In 1995."},
			},
			Question: "Did she win any awards?",
			Rewrite:  "Did Serena Williams win any awards?",
		},
		{
			History: []schemas.PromptTurn{
				{Question: "How can I heat my house with less gas?", Answer: "You could install a heat pump."},
				{Question: "Does it work in cold weather?", Answer: "Yes, even below freezing."},
			},
			Question: "That sounds good. How much does one cost?",
			Rewrite:  "How much does a heat pump cost?",
		},
		{
			History: []schemas.PromptTurn{
				{Question: "What is sourdough?", Answer: "Bread that is raised by wild yeast."},
			},
			Question: "Are there any health benefits?",
			Rewrite:  "Are there any health benefits of sourdough?",
		},
	}
}
