"""Asks one follow-up through the examples of experiments/python, with the real frameworks.

Its argument is a JSON object of servers by their names, each with the arguments of Reask. For each server and
each way of asking, it prints a line of JSON with the query that was searched, the passage found, and the warnings.
"""

import asyncio
import json
import logging.handlers
import re
import sys
from collections.abc import Callable

from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_retriever import with_reask
from llama_index.core import VectorStoreIndex
from llama_index.core.chat_engine import ContextChatEngine
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.llms import ChatMessage, MockLLM
from llama_index.core.memory import Memory
from llama_index.core.schema import TextNode
from llamaindex_retriever import ReaskRetriever
from reask_client import Reask

ASKED, ANSWERED, FOLLOW_UP = "What did the Silver Gull carry?", "Salt.", "When did it sink?"
PASSAGES = ["Did it sink?", "The Silver Gull sank with its salt in 1911."]  # the follow-up alone finds the first
WORDS = ["it", "sink", "silver", "gull", "salt"]
searched: list[str] = []


def embed(text: str) -> list[float]:
    return [float(word in re.findall(r"\w+", text.lower())) for word in WORDS]


class LangChainWords(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [embed(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        searched.append(text)
        return embed(text)


class LlamaIndexWords(MockEmbedding):
    def _get_query_embedding(self, query: str) -> list[float]:
        searched.append(query)
        return embed(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_query_embedding(query)


def langchain(reask: Reask, asynchronous: bool) -> str:
    store = InMemoryVectorStore.from_texts(PASSAGES, LangChainWords())
    retriever = with_reask(store.as_retriever(search_kwargs={"k": 1}), reask)
    turn = {"input": FOLLOW_UP, "chat_history": [SystemMessage("Be brief."), HumanMessage(ASKED), AIMessage(ANSWERED)]}
    documents = asyncio.run(retriever.ainvoke(turn)) if asynchronous else retriever.invoke(turn)
    return documents[0].page_content


def llamaindex(reask: Reask, asynchronous: bool) -> str:
    nodes = [TextNode(text=text, embedding=embed(text)) for text in PASSAGES]
    index = VectorStoreIndex(nodes, embed_model=LlamaIndexWords(embed_dim=len(WORDS)))
    history = [ChatMessage(role="user", content=ASKED), ChatMessage(role="assistant", content=ANSWERED)]
    memory = Memory.from_defaults(chat_history=history)
    retriever = ReaskRetriever(index.as_retriever(similarity_top_k=1), memory, reask)
    engine = ContextChatEngine.from_defaults(retriever, memory=memory, llm=MockLLM(max_tokens=1))
    response = asyncio.run(engine.achat(FOLLOW_UP)) if asynchronous else engine.chat(FOLLOW_UP)
    return response.source_nodes[0].get_content()


def main() -> None:
    warnings = logging.handlers.BufferingHandler(capacity=100)
    logging.getLogger("reask").addHandler(warnings)
    frameworks: list[Callable[[Reask, bool], str]] = [langchain, llamaindex]
    for server, arguments in json.loads(sys.argv[1]).items():
        for framework in frameworks:
            for asynchronous in (False, True):
                found = framework(Reask(**arguments), asynchronous)
                logged = [record.getMessage() for record in warnings.buffer]
                way = f"{framework.__name__}, asynchronous: {asynchronous}"
                print(json.dumps({"server": server, "way": way, "searched": searched, "found": found, "logged": logged}))
                searched.clear()
                warnings.flush()


if __name__ == "__main__":
    main()
