"""Puts `reask serve` before a LangChain retriever, in place of create_history_aware_retriever.

    retriever = with_reask(store.as_retriever(), Reask("http://127.0.0.1:8080"))
    documents = retriever.invoke({"input": "When did it sink?", "chat_history": messages})
"""

from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import convert_to_openai_messages
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import Runnable, RunnableLambda
from reask_client import Reask


def with_reask(retriever: RetrieverLike, reask: Reask) -> Runnable[dict[str, Any], list[Document]]:
    """Returns a retriever that takes the question as "input", and the messages before it as "chat_history"."""

    def rewrite(turn: dict[str, Any]) -> str:
        return reask.rewrite(turn["input"], convert_to_openai_messages(turn.get("chat_history", [])))

    return RunnableLambda(rewrite) | retriever
