"""Indexes and searches the folders that bench/search prepared, with bm25s at its fastest.

Usage: bm25s_peer.py K1 B DEPTH SECONDS FOLDER...

One process takes all folders, since numba needs long to compile. Compiling is never timed.
"""

import gc
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import bm25s
import Stemmer

Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0))
TRIAL_QUERIES = 200


@dataclass(frozen=True)
class Way:
    """How to search."""

    backend: str
    threads: int  # to bm25s, 0 means no pool of threads


WAYS = [Way("numba", CORES), Way("numba", 0), Way("numpy", 0)]


def fastest(work: Callable[[], Result], seconds: float) -> tuple[float, Result]:
    """Repeats work until some seconds have passed, and gives its least time and its last result."""
    times: list[float] = []
    while True:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if sum(times) >= seconds:
            return min(times), result
        del result  # two at once would raise the peak memory


def tokenize(texts: list[str]) -> Any:
    # The stemmer's cache would only cost time, as bm25s stems each distinct word once.
    return bm25s.tokenize(texts, stopwords="en", stemmer=Stemmer.Stemmer("english", 0), show_progress=False)


def index(retriever: Any, corpus: Path) -> list[str]:
    """Gives the passages' ids."""
    ids, texts = [], []
    with corpus.open(encoding="utf-8") as lines:
        for line in lines:
            passage, _, text = line.partition("\t")
            ids.append(passage)
            texts.append(text)
    tokens = tokenize(texts)
    del texts
    retriever.index(tokens, show_progress=False)
    return ids


def search(retriever: Any, queries: list[str], depth: int, way: Way) -> Any:
    retriever.backend = way.backend
    return retriever.retrieve(tokenize(queries), k=depth, n_threads=way.threads, show_progress=False)


def compiled_retriever(k1: float, b: float) -> Any:
    retriever = bm25s.BM25(k1=k1, b=b, method="lucene", backend="numba")
    retriever.compile(activate_numba=True, warmup=True)
    texts = ["red apples", "green pears"]
    retriever.index(tokenize(texts), show_progress=False)
    for way in WAYS:
        search(retriever, texts, 1, way)
    return retriever


def peak_memory() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def measure(retriever: Any, folder: Path, depth: int, seconds: float) -> dict[str, Any]:
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # forgets this process's peak memory so far
    queries = json.loads((folder / "queries.json").read_text(encoding="utf-8"))
    index_seconds, ids = fastest(partial(index, retriever, folder / "corpus.tsv"), seconds)
    depth = min(depth, len(ids))

    def trial(way: Way) -> float:
        return fastest(partial(search, retriever, queries[:TRIAL_QUERIES], depth, way), seconds / 4)[0]

    way = min(WAYS, key=trial)
    search_seconds, _ = fastest(partial(search, retriever, queries, depth, way), seconds)
    return {
        "IndexSeconds": index_seconds,
        "SearchSeconds": search_seconds,
        "Memory": peak_memory(),
        "Way": f"{way.backend} x {max(way.threads, 1)}",
    }


def main() -> None:
    k1, b, depth, seconds, *folders = sys.argv[1:]
    retriever = compiled_retriever(float(k1), float(b))
    gc.disable()  # it would walk the lists of tokens again and again
    for folder in map(Path, folders):
        (folder / "theirs.json").write_text(json.dumps(measure(retriever, folder, int(depth), float(seconds))))


if __name__ == "__main__":
    main()
