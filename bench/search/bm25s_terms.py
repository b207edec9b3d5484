"""Searches with bm25s among passages that are already terms. It serves models/retriever/bm25/bm25test, and times nothing.

The first line of the input is a JSON object with k1, b, depth and each query's terms. Each further line is a list
of a passage's id and its terms. The output is each query's hits.
"""

import json
import sys
from typing import Any

import bm25s
import numpy as np


def best(scores: Any, ids: list[str], depth: int) -> list[dict[str, Any]]:
    """Breaks ties by descending id, as trec_eval does. The library's own selection breaks them in no fixed way."""
    depth = min(depth, len(ids))
    least = np.partition(scores, -depth)[-depth]
    found = np.flatnonzero((scores >= least) & (scores > 0))
    hits = sorted(zip(scores[found].tolist(), (ids[passage] for passage in found)), reverse=True)
    return [{"ID": passage, "Score": score} for score, passage in hits[:depth]]


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    ids: list[str] = []
    passages: list[list[int]] = []
    numbers: dict[str, int] = {}
    for line in sys.stdin.buffer:
        passage, *terms = json.loads(line)
        ids.append(passage)
        passages.append([numbers.setdefault(term, len(numbers)) for term in terms])
    retriever = bm25s.BM25(k1=request["k1"], b=request["b"], method="lucene")
    retriever.index(bm25s.tokenization.Tokenized(ids=passages, vocab=numbers), show_progress=False)
    hits = [
        best(retriever.get_scores(terms), ids, request["depth"]) if terms else [] for terms in request["queries"]
    ]
    json.dump(hits, sys.stdout)


if __name__ == "__main__":
    main()
