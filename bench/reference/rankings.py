"""Answers the questions that the tests of fusion and reranking put to ranx and sentence-transformers.

It speaks as networks.py does, and runs in the environment of bench/embed. Each task
imports its own library, since either takes many seconds to import.
"""

import json
import sys
from collections.abc import Callable
from typing import Any


def fuse(rankings: list[list[list[str]]], ks: list[int]) -> list[list[list[tuple[str, float]]]]:
    """Takes the ids by query and by search, best first. Gives the fused passages by k and by query, best first."""
    import ranx

    def run(search: int) -> Any:
        scores = [{passage: -float(rank) for rank, passage in enumerate(query[search])} for query in rankings]
        return ranx.Run({str(query): passages for query, passages in enumerate(scores)})

    answer = []
    for k in ks:
        runs = [run(search) for search in range(len(rankings[0]))]
        fused = ranx.fuse(runs, norm=None, method="rrf", params={"k": k}).to_dict()
        answer.append([list(fused[str(query)].items()) for query in range(len(rankings))])
    return answer


def rerank(folder: str, pairs: list[tuple[str, str]]) -> list[float]:
    """Scores pairs of a query and a passage, and leaves every setting to the folder."""
    import sentence_transformers
    import torch

    model = sentence_transformers.CrossEncoder(folder, device="cpu", model_kwargs={"dtype": torch.float32})
    scores: list[float] = model.predict(pairs).tolist()
    return scores


TASKS: dict[str, Callable[..., Any]] = {task.__name__: task for task in (fuse, rerank)}


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # what the libraries print is no answer
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(TASKS[request["task"]](**request["arguments"])), file=answers, flush=True)


if __name__ == "__main__":
    main()
