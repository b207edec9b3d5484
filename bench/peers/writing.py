"""A GPT-2 rewriter on transformers or CTranslate2, and its training step."""

from collections.abc import Callable
from typing import Any

import torch
from setting import Question, Setting, optimiser
from transformers import AutoModelForCausalLM, AutoTokenizer

MAX_TOKENS, BEAMS, LENGTH_PENALTY, TOP_K, TOP_P = 50, 5, 0.5, 10, 0.95


def generate(s: Setting, model: Any, prompts: list[list[int]], **how: Any) -> list[list[int]]:
    """Gives the continuations, each up to and with its end token."""
    end = model.config.eos_token_id
    ids, mask = s.pad(prompts, end, left=True)
    rows = model.generate(ids, attention_mask=mask, max_new_tokens=MAX_TOKENS, pad_token_id=end, **how)
    return [row[: row.index(end) + 1] if end in row else row for row in rows[:, ids.shape[1] :].tolist()]


def usable(tokenizer: Any, ids: list[int], question: Question) -> str:
    """A text that is empty or never ends gives way to the question, as in reask."""
    text = " ".join(tokenizer.decode(ids, skip_special_tokens=True).split())
    return text if text and ids[-1] == tokenizer.eos_token_id else question["question"]


class Rewriter:
    """A frozen rewriter."""

    def __init__(self, s: Setting) -> None:
        self.s, self.tokenizer = s, AutoTokenizer.from_pretrained(s.rewriter)
        if s.side == "engine":
            import ctranslate2

            self.engine = ctranslate2.Generator(f"{s.engines}/rewriter", intra_threads=torch.get_num_threads())
        else:
            self.model = s.load(AutoModelForCausalLM, s.rewriter)

    def on_transformers(self, prompts: list[list[int]], samples: int) -> list[list[int]]:
        how: dict[str, Any] = {"num_beams": BEAMS, "length_penalty": LENGTH_PENALTY}
        if samples:
            how = {"do_sample": True, "top_k": TOP_K, "top_p": TOP_P, "num_return_sequences": samples}
        return generate(self.s, self.model, prompts, min_new_tokens=self.s.min_tokens, **how)

    def on_engine(self, prompts: list[list[int]], samples: int) -> list[list[int]]:
        how: dict[str, Any] = {"beam_size": BEAMS, "length_penalty": LENGTH_PENALTY}
        if samples:
            how = {"sampling_topk": TOP_K, "sampling_topp": TOP_P, "num_hypotheses": samples}
        results = self.engine.generate_batch(
            [self.tokenizer.convert_ids_to_tokens(prompt) for prompt in prompts],
            min_length=self.s.min_tokens,
            max_length=MAX_TOKENS,
            include_prompt_in_result=False,
            return_end_token=True,
            **how,
        )
        return [ids for result in results for ids in result.sequences_ids]

    @torch.inference_mode()
    def write(self, questions: list[Question], samples: int = 0) -> list[list[str]]:
        """Gives each question's samples, or without any its best beam."""
        prompts = self.tokenizer([q["prompt"] for q in questions])["input_ids"]
        decode = self.on_engine if self.s.side == "engine" else self.on_transformers
        texts: list[list[str]] = [[] for _ in questions]
        for batch in self.s.batches(prompts, self.s.batch):
            for row, ids in enumerate(decode([prompts[i] for i in batch], samples)):
                i = batch[row // max(samples, 1)]
                texts[i].append(usable(self.tokenizer, ids, questions[i]))
        return texts


def rewriter_training(s: Setting) -> Callable[[list[Question]], None]:
    tokenizer, model = AutoTokenizer.from_pretrained(s.rewriter), s.load(AutoModelForCausalLM, s.rewriter, True)
    update, end = optimiser(list(model.train().parameters()), 1e-4), tokenizer.eos_token_id

    def step(questions: list[Question]) -> None:
        prompts = tokenizer([q["prompt"] for q in questions])["input_ids"]
        targets = [[*ids, end][:MAX_TOKENS] for ids in tokenizer([" " + q["rewrite"] for q in questions])["input_ids"]]
        rows = [prompt + target for prompt, target in zip(prompts, targets, strict=True)]
        for batch in s.batches(rows, s.batch):
            ids, mask = s.pad([rows[i] for i in batch], end)
            labels, _ = s.pad([[-100] * len(prompts[i]) + targets[i] for i in batch], -100)
            with s.autocast():
                out = model(ids, attention_mask=mask, labels=labels, use_cache=False, num_items_in_batch=sum(map(len, targets)))
            out.loss.backward()
        update()

    return step
