"""Times every command from its start to its end, on a small and on a large input.

commands.py REASK DATA OUT [COMMAND...]

DATA has retrieval/doc2dial and doqa. The inputs are made from those, and kept in OUT.
"""

import csv
import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

REWRITER, READER = "HuggingFaceTB/SmolLM2-360M-Instruct", "deepset/roberta-base-squad2"

# Dialogues in the log, copies of the corpus, and dialogues that a model goes through.
SIZES = {"small": (20, 1, 1), "large": (5_000, 10, 30), "huge": (47_000, 10, 0)}

# The huge input has 300,000 turns, and serves only this command.
FOUR_SYSTEMS = "run, four systems on every turn"

SEARCH = """
data:
  mine: {test: chats.jsonl, corpus: corpus.jsonl, qrels: qrels.tsv}
retrievers: {words: {from: bm25}}
rewriters:
  exchange: {rule: history, turns: 1}
  questions: {rule: questions}
  keywords: {from: keywords}
systems:
  plain: {retriever: words}
  exchange: {retriever: words, rewriter: exchange}
  questions: {retriever: words, rewriter: questions}
  keywords: {retriever: words, rewriter: keywords}
"""

EXPERIMENT = """
data:
  mine: {train: chats.jsonl, test: 0.5, validation: 0.2, corpus: corpus.jsonl, qrels: qrels.tsv, overlap: keep}
retrievers: {words: {from: bm25}}
rewriters:
  pasted: {rule: history, turns: 1}
  sparing: {from: pasted, method: route}
systems:
  plain: {retriever: words}
  pasted: {retriever: words, rewriter: pasted}
  sparing: {retriever: words, rewriter: sparing}
"""

COMMANDS = {
    "--version": "--version",
    "completion": "completion bash",
    "doctor": "doctor",
    "inspect": "inspect chats.jsonl",
    "init": "init chats.jsonl --corpus corpus.jsonl --qrels qrels.tsv --out made/first.yaml",
    "plan": "plan experiment.yaml --out made/out",
    "run": "run experiment.yaml --out made/out --pin first",
    "run, all cached, with a gate": "run experiment.yaml --out made/out --gate first",
    FOUR_SYSTEMS: "run search.yaml --out made/search",
    "compare, two runs": "compare first made/out --out made/out",
    "export, a router": "export sparing --from made/out --out made/release",
    "gc": "gc --out made/out",
    "rewrite, that router": "rewrite --rewriter made/release/sparing --data chats.jsonl --out made/rewrites.jsonl",
    "rewrite, keywords": "rewrite --rewriter keywords --data chats.jsonl --out made/keywords.jsonl",
    "search": "search --corpus corpus.jsonl --data chats.jsonl --out made/plain.run",
    "search, rewrites": "search --corpus corpus.jsonl --data chats.jsonl --rewrites made/rewrites.jsonl --out made/new.run",
    "score": "score --qrels qrels.tsv --run made/plain.run",
    "compare, two files": "compare --qrels qrels.tsv made/plain.run made/new.run",
    "rewrite": f"rewrite --rewriter {REWRITER} --data few.jsonl --out made/few.jsonl",
    "answer": f"answer --reader {READER} --data few.json --out made/answers.jsonl",
    "serve, until it is ready": f"serve --rewriter {REWRITER} --listen 127.0.0.1:0",
}


def write_lines(path: Path, rows: Iterable[Any]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def read(folder: Path, name: str) -> list[str]:
    with gzip.open(folder / f"{name}.gz", "rt") as file:
        return file.readlines()


def conversations(folder: Path) -> list[tuple[list[dict[str, str]], list[str]]]:
    """Gives each dialogue of Doc2Dial as messages, with the relevant passage of each question that has one."""
    judgements = next((folder / "qrels").iterdir())
    relevant = dict(line.split()[:2] for line in read(judgements.parent, judgements.stem))
    dialogues: dict[str, tuple[list[dict[str, str]], list[str]]] = {}
    for row in csv.DictReader(read(folder, "doc2dial_rc_val.csv")):
        said = [part.partition(":") for part in reversed(row["question"].split("\t"))]
        messages = [{"role": "user" if who == "user" else "assistant", "content": text} for who, _, text in said]
        _, passages = dialogues.get(row["id"].rpartition("_")[0], ([], []))
        passages += [""] * (sum(m["role"] == "user" for m in messages) - len(passages) - 1) + [relevant[row["id"]]]
        dialogues[row["id"].rpartition("_")[0]] = (messages, passages)
    return list(dialogues.values())


def distinct(messages: list[dict[str, str]], number: int) -> list[dict[str, str]]:
    """Puts a number into a dialogue's first question, since copies would count once."""
    first = next(message for message in messages if message["role"] == "user")
    return [m | {"content": f"{m['content']} Case {number}."} if m is first else m for m in messages]


def prepare(data: Path, out: Path, dialogues: int, copies: int, few: int) -> None:
    """Repeats the dialogues and the passages under new ids."""
    folder = data / "retrieval" / "doc2dial"
    known = conversations(folder)
    chats = [{"id": f"d{i}", "messages": distinct(known[i % len(known)][0], i)} for i in range(dialogues)]
    out.mkdir(parents=True)
    write_lines(out / "chats.jsonl", chats)
    write_lines(out / "few.jsonl", chats[:few])
    passages = [json.loads(line) for line in read(folder, "corpus.jsonl")]
    write_lines(out / "corpus.jsonl", (p | {"_id": f"{p['_id']}-{c:03}"} for c in range(copies) for p in passages))
    with (out / "qrels.tsv").open("w") as file:
        file.write("query-id\tcorpus-id\tscore\n")
        for i in range(dialogues):
            judged = enumerate(known[i % len(known)][1], 1)
            file.writelines(f"d{i}#{n}\t{passage}-{copies - 1:03}\t1\n" for n, passage in judged if passage)
    cooking = json.loads((data / "doqa" / "cooking.json").read_text())
    (out / "few.json").write_text(json.dumps({"data": cooking["data"][:few]}))
    (out / "experiment.yaml").write_text(EXPERIMENT)
    (out / "search.yaml").write_text(SEARCH)


def measure(reask: str, arguments: str, folder: Path) -> str:
    with (folder / "made" / "log").open("w") as log:
        began, serves = time.perf_counter(), arguments.startswith("serve")
        process = subprocess.Popen([reask, *arguments.split()], cwd=folder, stdout=subprocess.PIPE if serves else log, stderr=log)
        if process.stdout:
            process.stdout.readline()
            process.terminate()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"reask {arguments}: {(folder / 'made' / 'log').read_text()}")
    return f"{time.perf_counter() - began:.2f} s, {usage.ru_maxrss / 1e6:.1f} GB"


def main(reask: str, data: str, out: str, *chosen: str) -> None:
    for size, counts in SIZES.items():
        if not Path(out, size).exists():
            prepare(Path(data), Path(out, size), *counts)
        if not chosen:
            shutil.rmtree(Path(out, size, "made"), ignore_errors=True)
        Path(out, size, "made").mkdir(exist_ok=True)
    print("| Command | Small | Large | Huge |\n|---|---|---|---|")
    for name in chosen or COMMANDS:
        sizes = [size for size in SIZES if size != "huge" or name == FOUR_SYSTEMS]
        cells = [measure(os.path.abspath(reask), COMMANDS[name], Path(out, size)) for size in sizes]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
