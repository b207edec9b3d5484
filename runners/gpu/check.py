"""The GPU checks, in three parts. Each line of the summary is a pass or a shortfall, and any shortfall exits with 1.

right: doctor, the tests of a GPU's way, the positive control, and RL at real shapes.
fast:  the benchmark, the time of reask answer, and the GPU's busy share in a whole run.
chat:  a chat model, LoRA, embedding, reranking and ranking at real shapes, and the first two in the benchmark.

On the device cpu everything runs, but small. That tries the programs. The targets of speed are a GPU's, and are not judged.
"""

import argparse
import importlib.util
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet

HERE = Path(__file__).parent
QUESTIONS, REWRITES = "quac/train.merged.json", "canard/train.joinable.json"

# Times as fast as the tuned peer.
SPEEDUPS: dict[str, float] = {"reader": 1.2, "rewriting": 4, "candidates": 2, "ppo": 3, "reader-training": 2.5, "rewriter-training": 2}
CHAT_SPEEDUPS = {"chat": 2.0, "lora": 2.0}
ANSWER_SECONDS, BUSY_PERCENT = 5, 70


def stage_named(results: Any, name: str) -> Any:
    return next(stage for stage in results["stages"] if stage["name"] == name)


class Checks:
    """Runs the packed programs on a device, and collects the summary."""

    def __init__(self, device: str, figures: Path | None) -> None:
        self.device, self.on_gpu, self.figures = device, device != "cpu", figures
        self.summary: list[str] = []

    def say(self, outcome: str, text: str) -> None:
        self.summary.append(f"{outcome:<9} {text}")
        print(self.summary[-1])

    def note(self, passed: bool, text: str) -> None:
        self.say("pass" if passed else "SHORTFALL", text)

    def note_speed(self, reached: bool, text: str) -> None:
        if self.on_gpu:
            self.note(reached, text)
        else:
            self.say("unjudged", text)

    def attempt(self, check: Callable[[], None]) -> None:
        """A program that fails is a shortfall, and the other checks still run."""
        began = time.monotonic()
        try:
            check()
        except subprocess.CalledProcessError as error:
            self.note(False, f"{check.__name__}: {' '.join(error.cmd)} exits with {error.returncode}")
        print(f"{check.__name__} took {time.monotonic() - began:.0f} s")

    def run(self, program: str, *arguments: str, **environment: str) -> None:
        subprocess.run([f"./{program}", *arguments], cwd=HERE, env=os.environ | environment, check=True)

    def keep(self, path: str, name: str) -> Any:
        """Reads a JSON file that a program wrote."""
        if self.figures:
            shutil.copy(HERE / path, self.figures / name)
        return json.loads((HERE / path).read_text())

    def speed(self, *arguments: str) -> None:
        """Runs the benchmark, which first makes the random models that the other checks use too."""
        data = ["--dialogues", QUESTIONS, "--rewrites", REWRITES]
        if not self.on_gpu:
            data += ["--questions", "1"]
        self.run("speed", "--random", "--out", "models", "--device", self.device, "--python", sys.executable, *data, *arguments)

    def experiment(self, name: str, *on_cpu: str) -> Any:
        overrides = [] if self.on_gpu else [f"--set={setting}" for setting in on_cpu]
        self.run("reask", "run", f"{name}.yaml", "--out", name, "--device", self.device, *overrides)
        return self.keep(f"{name}/results.json", f"{name}.json")

    def doctor(self) -> None:
        for precision in ("fp32", "bf16"):
            self.run("reask", "doctor", "--device", self.device, "--precision", precision)
        self.note(True, "doctor, in fp32 and bf16")

    def tests(self) -> None:
        self.run("gpuway.test", REASK_TEST_DEVICE=self.device, OMP_NUM_THREADS="1")
        self.note(True, "the tests of a GPU's way")

    def positive_control(self) -> None:
        tests = "TestEveryStageRunsInOneJob|EveryMethod" if self.on_gpu else "TestEveryStageRunsInOneJob|^TestEveryMethod"
        self.run("pipelines.test", "-test.v", "-test.run", tests, REASK_TEST_DEVICE=self.device, OMP_NUM_THREADS="1")
        self.note(True, "the positive control")

    def reinforcement(self) -> None:
        self.speed("--peers", "none", "--jobs", "reader", "--rounds", "1")
        small = [f"rewriters.{method}.train={{steps: 2, batch: 2}}" for method in ("ppo", "rloo")]
        results = self.experiment("reinforce", "precision=fp32", "data.quac.sample={train: 2, validation: 1}", *small)
        for name in ("ppo/ppo", "rloo/rloo"):
            self.gradients(results, name, 200)

    def gradients(self, results: Any, name: str, steps_on_gpu: int) -> None:
        stage = stage_named(results, name)
        norms = pyarrow.parquet.read_table(Path(stage["path"]) / "steps.parquet")["grad_norm"].to_pylist()
        finite = sum(math.isfinite(norm) and norm > 0 for norm in norms)
        text = f"{name} on {stage['backend']}: {finite} of {len(norms)} gradients are finite and not zero"
        self.note(finite == len(norms) == (steps_on_gpu if self.on_gpu else 2), text)

    def search(self) -> None:
        self.speed("--peers", "none", "--jobs", "chat", "--rounds", "1")
        (HERE / "models/random-search").mkdir()
        prepare = [sys.executable, "bench/peers/prepare.py", "random-search", "models/random-chat/texts.json", "models/random-search"]
        subprocess.run(prepare, cwd=HERE, check=True)
        small = [f"rewriters.{name}.train.{key}=2" for name in ("lora", "keywords") for key in ("steps", "batch")]
        sample = "data.canard.sample={train: 4, validation: 1, test: 1}"
        results = self.experiment("search", "precision=fp32", sample, "retrievers.reranked.depth=3", *small)
        for name in ("pretrain/lora", "ranking/keywords"):
            self.gradients(results, name, 50)
        for name in ("predict/dense", "predict/reranked", "rewrite/chat/canard/test", "rewrite/lora/canard/test"):
            stage = stage_named(results, name)
            self.note(self.device in stage["backend"], f"{name} on {stage['backend']}: {stage['seconds']:.1f} s")

    def race(self, targets: dict[str, float]) -> None:
        self.speed("--peers", "tuned", "--jobs", ",".join(targets), "--rounds", "9" if self.on_gpu else "1")
        for row in self.keep("models/results.json", f"benchmark-{next(iter(targets))}.json")["rows"]:
            ours, peer = ([lap["seconds"] for lap in row["sides"][side]["laps"]] for side in ("reask", "tuned"))
            speedup, target = statistics.median(p / o for o, p in zip(ours, peer, strict=True)), targets[row["job"]]
            times = f"{1000 * statistics.median(ours):.0f} against {1000 * statistics.median(peer):.0f} ms"
            self.note_speed(speedup >= target, f"{row['job']}: {speedup:.2f} times as fast as the tuned peer ({times}), for {target}")

    def benchmark(self) -> None:
        self.race(SPEEDUPS)

    def chat_benchmark(self) -> None:
        targets = dict(CHAT_SPEEDUPS)
        if not importlib.util.find_spec("peft"):
            del targets["lora"]
            self.say("skipped", "lora in the benchmark, since its peer needs peft")
        self.race(targets)

    def answer(self) -> None:
        data = json.loads((HERE / QUESTIONS).read_text())
        if not self.on_gpu:
            data["data"] = data["data"][:2]
        (HERE / "asked.json").write_text(json.dumps(data))
        times = []
        for _ in range(3):
            began = time.monotonic()
            files = ["--reader", "models/random/reader", "--data", "asked.json", "--out", "answers.jsonl"]
            self.run("reask", "answer", *files, "--device", self.device)
            times.append(time.monotonic() - began)
        seconds = statistics.median(times)
        text = f"reask answer: {seconds:.2f} s ({min(times):.2f} to {max(times):.2f}), for {ANSWER_SECONDS}"
        self.note_speed(seconds < ANSWER_SECONDS, text)

    def whole_run(self) -> None:
        log = HERE / "busy.csv"
        query = ["nvidia-smi", "--id", self.device.removeprefix("cuda:"), "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
        with log.open("w") as out:
            sampler = subprocess.Popen([*query, "--loop-ms=200"], stdout=out) if self.on_gpu else None
            began = time.monotonic()
            try:
                small = ["data.quac.sample={train: 1, validation: 1, test: 1}", "data.canard.sample={train: 2, validation: 1}"]
                self.experiment("whole", "rewriters.augmented.candidates=1", *small)
            finally:
                if sampler:
                    sampler.terminate()
                    sampler.wait()
        seconds, samples = time.monotonic() - began, [int(line) for line in log.read_text().split()]
        if self.figures:
            shutil.copy(log, self.figures)
        busy = statistics.mean(samples) if samples else 0
        self.note_speed(busy >= BUSY_PERCENT, f"a whole run of {seconds:.0f} s: a GPU is busy for {busy:.0f}% of it, for {BUSY_PERCENT}%")


def main() -> None:
    parser = argparse.ArgumentParser(prog="check.sh", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["right", "fast", "chat"])
    parser.add_argument("device", nargs="?", default="cuda:0")
    parser.add_argument("figures", nargs="?", type=Path, help="a folder that gets the results as JSON")
    arguments = parser.parse_args()
    c = Checks(arguments.device, arguments.figures)
    parts = {
        "right": [c.doctor, c.tests, c.positive_control, c.reinforcement],
        "fast": [c.benchmark, c.answer, c.whole_run],
        "chat": [c.search, c.chat_benchmark],
    }
    for check in parts[arguments.part]:
        c.attempt(check)
    print("", *c.summary, sep="\n")
    sys.exit(any(line.startswith("SHORTFALL") for line in c.summary))


if __name__ == "__main__":
    main()
