"""An extractive reader on transformers or ONNX Runtime, and its training step."""

import re
import string
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from setting import Question, Setting, optimiser
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

WINDOW, OVERLAP, LONGEST_ANSWER = 512, 128, 50


def windows(tokenizer: Any, questions: list[Question], asked: list[str]) -> Any:
    return tokenizer(
        [text.strip() + q["history"] for q, text in zip(questions, asked, strict=True)],
        [q["passage"] for q in questions],
        truncation="only_second",
        max_length=WINDOW,
        stride=OVERLAP,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )


def f1(answer: str, reference: str) -> float:
    def words(text: str) -> Counter[str]:
        bare = text.lower().translate(str.maketrans("", "", string.punctuation))
        return Counter(re.sub(r"\b(a|an|the)\b", " ", bare).split())

    got, want = words(answer), words(reference)
    return 2 * (got & want).total() / max(1, got.total() + want.total())


class Reader:
    """A frozen reader."""

    def __init__(self, s: Setting) -> None:
        self.s, self.tokenizer = s, AutoTokenizer.from_pretrained(s.reader)
        if s.side == "engine":
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = torch.get_num_threads()
            self.session = onnxruntime.InferenceSession(f"{s.engines}/reader.onnx", options)
        else:
            self.model = s.load(AutoModelForQuestionAnswering, s.reader)

    def logits(self, rows: list[list[int]]) -> list[torch.Tensor]:
        ids, mask = self.s.pad(rows, self.tokenizer.pad_token_id)
        if self.s.side == "engine":
            outputs = self.session.run(None, {"input_ids": ids.numpy(), "attention_mask": mask.numpy()})
            return [torch.from_numpy(output) for output in outputs]
        return [output.float().cpu() for output in self.model(ids, mask).to_tuple()]

    @torch.inference_mode()
    def answer(self, questions: list[Question], asked: list[str]) -> list[str]:
        cut = windows(self.tokenizer, questions, asked)
        owners = cut["overflow_to_sample_mapping"]
        best, null = [(-torch.inf, "")] * len(questions), [torch.inf] * len(questions)
        for batch in self.s.batches(cut["input_ids"], self.s.read_batch):
            for w, starts, ends in zip(batch, *self.logits([cut["input_ids"][w] for w in batch]), strict=True):
                q, first, last = owners[w], cut.sequence_ids(w).index(1), len(cut["input_ids"][w]) - 1
                scores = starts[first:last, None] + ends[None, first:last]
                allowed = torch.ones_like(scores, dtype=torch.bool).triu().tril(LONGEST_ANSWER - 1)
                # As in the paper, an answer starts only in the window that shows it with the most context.
                if w > 0 and owners[w - 1] == q:
                    allowed[: OVERLAP // 2] = False
                if w + 1 < len(owners) and owners[w + 1] == q:
                    allowed[-OVERLAP // 2 :] = False
                start, end = divmod(int(scores.masked_fill(~allowed, -torch.inf).argmax()), last - first)
                offsets = cut["offset_mapping"][w][first:]
                text = questions[q]["passage"][offsets[start][0] : offsets[end][1]]
                best[q] = max(best[q], (float(scores[start, end]), text))
                null[q] = min(null[q], float(starts[0] + ends[0]))
        return [q["no_answer"] if n > score else text for q, (score, text), n in zip(questions, best, null, strict=True)]

    def reward(self, questions: list[Question], asked: list[str]) -> list[float]:
        answers = self.answer(questions, asked)
        return [max(f1(a, r) for r in q["references"]) for q, a in zip(questions, answers, strict=True)]


def reader_training(s: Setting) -> Callable[[list[Question]], None]:
    tokenizer, model = AutoTokenizer.from_pretrained(s.reader), s.load(AutoModelForQuestionAnswering, s.reader, True)
    update = optimiser(list(model.train().parameters()), 3e-5)

    def step(questions: list[Question]) -> None:
        cut = windows(tokenizer, questions, [q["question"] for q in questions])
        spans = []
        for w, owner in enumerate(cut["overflow_to_sample_mapping"]):
            q = questions[owner]
            span = [cut.char_to_token(w, c, 1) for c in (q["start"], q["end"] - 1) if q["start"] >= 0]
            spans.append(span if span and None not in span else [0, 0])
        for batch in s.batches(cut["input_ids"], s.batch):
            ids, mask = s.pad([cut["input_ids"][w] for w in batch], tokenizer.pad_token_id)
            starts, ends = torch.tensor([spans[w] for w in batch], device=s.device).T
            with s.autocast():
                loss = model(ids, mask, start_positions=starts, end_positions=ends).loss
            (loss * len(batch) / len(spans)).backward()
        update()

    return step
