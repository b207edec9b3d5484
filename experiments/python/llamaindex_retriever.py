"""Puts `reask serve` before a LlamaIndex retriever. Give it the memory that the chat engine has.

    memory = Memory.from_defaults()
    retriever = ReaskRetriever(index.as_retriever(), memory, Reask("http://127.0.0.1:8080"))
    engine = ContextChatEngine.from_defaults(retriever, memory=memory)
"""

import asyncio

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from reask_client import Reask


class ReaskRetriever(BaseRetriever):
    """Searches with the rewrite of a question. The memory holds the messages before that question."""

    def __init__(self, retriever: BaseRetriever, memory: BaseMemory, reask: Reask) -> None:
        super().__init__()
        self._retriever, self._memory, self._reask = retriever, memory, reask

    def _rewrite(self, query: QueryBundle, messages: list[ChatMessage]) -> str:
        history = [{"role": message.role.value, "content": message.content or ""} for message in messages]
        return self._reask.rewrite(query.query_str, history)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return self._retriever.retrieve(self._rewrite(query_bundle, self._memory.get()))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        rewrite = await asyncio.to_thread(self._rewrite, query_bundle, await self._memory.aget())
        return await self._retriever.aretrieve(rewrite)
