"""A client of `reask serve` that gives the question back whenever it gets no rewrite."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import httpx

log = logging.getLogger("reask")


class Reask:
    """Rewrites follow-up questions. One instance serves all threads.

    The timeout is in seconds. It bounds each wait, such as for the connection and for the reply.
    The token is the server's REASK_TOKEN, if it has one.
    """

    def __init__(self, url: str = "http://127.0.0.1:8080", timeout: float = 2.0, token: str = "") -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Without trust_env, no proxy from the environment gets to see a conversation.
        self._client = httpx.Client(base_url=url, timeout=timeout, headers=headers, trust_env=False)

    def rewrite(self, question: str, history: Sequence[Mapping[str, Any]]) -> str:
        """Returns what to search with. The history has the earlier messages, each with a role and a content."""
        messages = [*history, {"role": "user", "content": question}]
        try:
            reply = self._client.post("/rewrite", json={"messages": messages}).raise_for_status().json()
        except httpx.HTTPStatusError as error:
            return _fall_back(question, f"status {error.response.status_code}")
        except (httpx.HTTPError, ValueError) as error:  # it is down or slow, or its reply is no JSON
            return _fall_back(question, type(error).__name__)
        rewrite = reply.get("rewrite") if isinstance(reply, dict) else None
        if not isinstance(rewrite, str) or not rewrite.strip():
            return _fall_back(question, "a reply without a rewrite")
        return rewrite


def _fall_back(question: str, cause: str) -> str:
    log.warning("reask gave no rewrite (%s), so the question is searched as it is", cause)
    return question
