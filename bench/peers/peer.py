"""One of reask's peers, for bench/speed: peer.py tune|serve SIDE PLAN

tune prints the side's fastest settings for the plan's job. serve does a round of the job
for each line that it reads, and answers with a line of JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import torch
import transformers
from reading import Reader, reader_training
from reinforcing import SAMPLES, ppo, rloo
from setting import Question, Setting
from writing import Rewriter, rewriter_training

CANDIDATES = 10
WINDOWS = 2  # more than a question has on average

Step = Callable[[list[Question]], list[str] | None]


def reader(s: Setting) -> Step:
    model = Reader(replace(s, read_batch=s.batch))
    return lambda questions: model.answer(questions, [q["question"] for q in questions])


def rewriting(s: Setting) -> Step:
    model = Rewriter(s)
    return lambda questions: [texts[0] for texts in model.write(questions)]


def sampling(s: Setting) -> Step:
    """The part of candidates that depends on their own batch size. The reader's is tuned by its job."""
    model = Rewriter(s)
    return lambda questions: [texts[0] for texts in model.write(questions, CANDIDATES)]


def candidates(s: Setting) -> Step:
    sampler, judge, each = Rewriter(s), Reader(s), CANDIDATES + 1

    def step(questions: list[Question]) -> list[str]:
        samples = sampler.write(questions, CANDIDATES)
        texts = [text for q, own in zip(questions, samples, strict=True) for text in (q["question"], *own)]
        scores = judge.reward([q for q in questions for _ in range(each)], texts)
        return [texts[max(range(i, i + each), key=scores.__getitem__)] for i in range(0, len(texts), each)]

    return step


STEPS: dict[str, Callable[[Setting], Step]] = {
    "reader": reader,
    "rewriting": rewriting,
    "sampling": sampling,
    "candidates": candidates,
    "ppo": ppo,
    "reader-training": reader_training,
    "rewriter-training": rewriter_training,
}


def run(job: str, s: Setting, rounds: list[list[Question]], wait: Callable[[], Any], tell: Callable[[dict], Any]) -> None:
    """Times each round."""
    outputs = None

    def ticks() -> Iterator[None]:
        for _ in rounds:
            wait()
            start = time.perf_counter()
            yield
            torch.zeros(1, device=s.device).item()  # waits for a GPU
            tell({"seconds": time.perf_counter() - start, "outputs": outputs})

    torch.manual_seed(1)
    if job == "rloo":
        return rloo(s, rounds, ticks())
    step = STEPS[job](s)
    for _, questions in zip(ticks(), rounds, strict=True):
        outputs = step(questions)


def tune(job: str, s: Setting, trial: list[Question], precisions: list[str]) -> dict[str, Any]:
    """Halves or doubles the batch while that helps, and then tries the other precision."""
    per_question = {"rloo": SAMPLES, "reader": WINDOWS, "reader-training": WINDOWS}.get(job, 1)
    largest = per_question * len(trial)
    rounds = [trial if job == "rloo" else trial[:1], trial]
    first = 4
    if s.on_gpu:  # where a round is short, and so uneven
        rounds, first = [trial] * 4, min(largest, 128 if job == "reader" else largest)

    @cache
    def seconds(s: Setting) -> float:
        told: list[dict] = []
        run("sampling" if job == "candidates" else job, s, rounds, lambda: None, told.append)
        least = min(lap["seconds"] for lap in told[1:])
        print(f"{job}, {s.side}: {s.precision} in batches of {s.batch} takes {least:.3f} s", file=sys.stderr)
        return least

    best = replace(s, precision=precisions[0], batch=first)
    for factor in (0.5, 2):
        while 1 <= (size := int(best.batch * factor)) <= largest and seconds(replace(best, batch=size)) < seconds(best):
            best = replace(best, batch=size)
    best = min((replace(best, precision=precision) for precision in precisions), key=seconds)
    return {"precision": best.precision, "batch": best.batch}


def main(mode: str, side: str, path: str) -> None:
    # Libraries print too, so the answers get the real stdout to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every shape

    def tell(answer: dict) -> None:
        print(json.dumps(answer), file=answers, flush=True)

    plan = json.loads(Path(path).read_text())
    common = (plan[key] for key in ("reader", "rewriter", "engines", "device", "min_tokens"))
    s = replace(Setting(side, *common), **plan["settings"].get(side, {}))
    if mode == "tune":
        precisions = ["fp32"]
        if side == "tuned" and plan["precision"] == "bf16":
            precisions = ["bf16"] if s.on_gpu else ["bf16", "fp32"]
        tell(tune(plan["job"], s, plan["trial"], precisions))
    else:
        run(plan["job"], s, plan["rounds"], sys.stdin.readline, tell)
        sys.stdin.read()  # its memory is read while it lives


if __name__ == "__main__":
    main(*sys.argv[1:])
