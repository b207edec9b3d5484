"""A LangChain retriever behind FastAPI, as a team would run it.

Its one argument is a JSON file of passages. It prints its port once it listens on loopback.
"""

import json
import re
import socket
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from langchain_community.retrievers import BM25Retriever
from langchain_core.documents import Document
from pydantic import BaseModel


class Search(BaseModel):
    query: str
    top_k: int


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def app_of(retriever: BM25Retriever) -> FastAPI:
    app = FastAPI()

    def find(query: str, k: int) -> list[Document]:
        return retriever.model_copy(update={"k": k}).invoke(query)

    @app.post("/search")
    def search(request: Search) -> dict[str, list[dict[str, str]]]:
        found = find(request.query, request.top_k)
        return {"results": [{"id": d.metadata["source"], "text": d.page_content} for d in found]}

    @app.get("/documents")
    def documents(q: str, k: int = 4) -> list[Document]:
        return find(q, k)

    return app


def main() -> None:
    passages = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    documents = [Document(p["text"], metadata={"source": p["id"]}) for p in passages]
    app = app_of(BM25Retriever.from_documents(documents, preprocess_func=words))
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
