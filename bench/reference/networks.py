"""Answers the questions that models/modeltest/parity puts to transformers and PyTorch.

Each line of standard input is a JSON object that names one of TASKS and gives its
arguments. Each line of standard output is the answer. The Go tests write the
requests and store the answers; the comment on that package says how.
"""

import json
import runpy
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from ppo_loop import ppo
from sketch import Sketches, sketch, sketch_gradients
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from trl_losses import dpo, grpo

Rows = list[list[int]]

WRITERS: dict[str, Any] = dict.fromkeys(["gpt2", "llama", "qwen2", "qwen3"], transformers.AutoModelForCausalLM)
WRITERS["t5"] = transformers.AutoModelForSeq2SeqLM


def load(folder: str, auto: Any = transformers.AutoModelForQuestionAnswering) -> Any:
    """Opens a folder with its head, without dropout, and refuses made-up weights."""
    auto = WRITERS.get(transformers.AutoConfig.from_pretrained(folder).model_type, auto)
    model, report = auto.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if report["missing_keys"]:
        raise ValueError(f"{folder} lacks {report['missing_keys']}")
    return model.eval()


def pad(rows: Rows, value: int) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)


def forward(model: Any, sequences: Rows, seconds: list[int] | None) -> list[Tensor]:
    """Runs one padded batch, and gives each sequence's logits without the padding."""
    ids = pad(sequences, model.config.pad_token_id or 0)
    inputs = {"input_ids": ids, "attention_mask": pad([[1] * len(row) for row in sequences], 0)}
    if model.config.model_type in ("bert", "electra"):
        inputs["token_type_ids"] = (torch.arange(ids.shape[1]) >= torch.tensor(seconds)[:, None]).long()
    if model.config.model_type == "t5":  # reads the second text, and writes the whole sequence
        sources = [[*row[second:], 1] for row, second in zip(sequences, seconds or [], strict=True)]
        inputs = {
            "input_ids": pad(sources, 0),
            "attention_mask": pad([[1] * len(row) for row in sources], 0),
            "decoder_input_ids": pad([[0, *row[:-1]] for row in sequences], 0),
        }
    out = model(**inputs)
    padded = out.logits if "logits" in out else torch.stack([out.start_logits, out.end_logits], dim=-1)
    return [row[: len(sequence)] for row, sequence in zip(padded, sequences, strict=True)]


@torch.no_grad()
def logits(folder: str, sequences: Rows, seconds: list[int] | None = None, out: str = "") -> Sketches:
    """Sketches each sequence's logits, and writes them all to the file out as fp32."""
    rows = forward(load(folder), sequences, seconds)
    if out:
        torch.cat(rows).numpy().tofile(out)
        return {}
    return {f"sequence {i}": sketch(row) for i, row in enumerate(rows)}


def generate(folder: str, prompts: Rows, end: int, ways: list[dict[str, Any]]) -> list[Rows]:
    """Decodes each prompt alone, as padding would count towards the repetition penalty."""
    model = load(folder)

    def decode(prompt: list[int], way: dict[str, Any]) -> list[int]:
        ids = torch.tensor([prompt])
        text = model.generate(
            ids, attention_mask=torch.ones_like(ids), do_sample=False, eos_token_id=end, pad_token_id=end, **way
        )
        return text[0, 1 if model.config.is_encoder_decoder else len(prompt) :].tolist()

    return [[decode(prompt, way) for prompt in prompts] for way in ways]


@torch.no_grad()
def distributions(folder: str, prompt: list[int], ways: list[dict[str, Any]]) -> list[list[float]]:
    """Gives the distributions that generate samples its first token from."""
    model, ids = load(folder), torch.tensor([prompt])
    found = []
    for way in ways:
        out = model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=True,
            max_new_tokens=1,
            output_scores=True,
            return_dict_in_generate=True,
            **way,
        )
        found.append([float(f"{p:.4g}") for p in out.scores[0][0].softmax(-1).tolist()])
    return found


def optimise(
    folder: str,
    sequences: Rows,
    targets: Rows,
    rates: list[float],
    decay: float,
    epsilon: float,
    clip: float,
    seconds: list[int] | None = None,
) -> dict[str, Any]:
    """Takes a step of AdamW at each rate, on one batch.

    For GPT-2 and T5 a target is what follows a sequence's last tokens, one for each.
    For an encoder it is the start and the end of a span.
    """
    model = load(folder)
    named = dict(model.named_parameters())
    before = {name: p.detach().clone() for name, p in named.items()}
    groups = [
        {"params": [p for p in named.values() if p.ndim > 1], "weight_decay": decay},
        {"params": [p for p in named.values() if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, eps=epsilon)
    answer: dict[str, Any] = {"losses": [], "norms": []}
    for rate in rates:
        rows = zip(forward(model, sequences, seconds), targets, strict=True)
        writes = model.config.model_type in WRITERS
        each = [
            cross_entropy(row[-len(target) :] if writes else row.T, torch.tensor(target), reduction="none")
            for row, target in rows
        ]
        loss = torch.cat(each).mean()
        optimiser.zero_grad()
        loss.backward()
        answer.setdefault("gradients", sketch_gradients(named))
        answer["losses"].append(loss.item())
        answer["norms"].append(torch.nn.utils.clip_grad_norm_(model.parameters(), clip).item())
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()
    answer["changes"] = {name: sketch(p - before[name]) for name, p in named.items()}
    return answer


@torch.no_grad()
def classify(folder: str, texts: list[str]) -> list[list[float]]:
    """Gives a classifier's logits, from its own tokenizer on."""
    model = load(folder, transformers.AutoModelForSequenceClassification)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    longest = model.config.max_position_embeddings - 2 * (model.config.model_type in ("roberta", "xlm-roberta"))
    found: list[list[float]] = []
    for start in range(0, len(texts), 32):
        batch = texts[start : start + 32]
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=longest, return_tensors="pt")
        found += model(**inputs).logits.tolist()
    return found


def layouts(folders: list[str], first: str, second: str) -> list[Rows]:
    """Gives each tokenizer's ids and token types for one text, and then for two."""
    found = []
    for folder in folders:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        rows: Rows = []
        for encoded in (tokenizer(first), tokenizer(first, second)):
            rows += [encoded.input_ids, encoded.get("token_type_ids", [0] * len(encoded.input_ids))]
        found.append(rows)
    return found


def write(folder: str, texts: list[str], most: int) -> Rows:
    """Continues each text greedily, leaving all special tokens to the folder."""
    model, tokenizer = load(folder), transformers.AutoTokenizer.from_pretrained(folder)
    found = []
    for text in texts:
        inputs = tokenizer(text, return_tensors="pt")
        written = model.generate(**inputs, max_new_tokens=most)[0]
        found.append(written[1 if model.config.is_encoder_decoder else inputs.input_ids.shape[1] :].tolist())
    return found


def card(folder: str, questions: list[str]) -> list[str]:
    """Rewrites with the script that goes into an exported folder."""
    script = runpy.run_path(str(Path(__file__).parents[2] / "pipelines/export/card/rewrite.py"))
    return list(map(script["Rewriter"](folder), questions))


def pickle(folder: str, form: str) -> None:
    """Replaces a folder's weights with pytorch_model.bin, in one of the forms that torch.save has written."""
    state, path = load(folder).state_dict(), Path(folder)
    (path / "model.safetensors").unlink()
    if form == "half":  # and column-major, as weights converted from TensorFlow are
        state = {name: tensor.half().t().contiguous().t() for name, tensor in state.items()}
    if form != "shards":
        torch.save(state, path / "pytorch_model.bin", _use_new_zipfile_serialization=form != "sequence")
        return
    files = {name: f"pytorch_model-0000{1 + i % 2}-of-00002.bin" for i, name in enumerate(state)}
    for file in set(files.values()):
        torch.save({name: state[name] for name in state if files[name] == file}, path / file)
    (path / "pytorch_model.bin.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))


def adapt(folder: str, options: dict[str, Any], safe: bool) -> None:
    """Saves a LoRA adapter beside a folder's model, with noise in place of training."""
    torch.manual_seed(0)
    model = peft.get_peft_model(load(folder), peft.LoraConfig(**options))
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder, safe_serialization=safe)


def lora(folder: str, sequences: Rows, seconds: list[int]) -> dict[str, Sketches]:
    """Opens a folder's adapter with peft, and gives its logits and the gradient of a fixed loss."""
    with tempfile.TemporaryDirectory() as base:
        for file in Path(folder).iterdir():
            if not file.name.startswith("adapter_"):
                shutil.copy(file, base)
        model = peft.PeftModel.from_pretrained(load(base), folder, is_trainable=True).eval()
        rows = torch.cat(forward(model, sequences, seconds))
        rows.log_softmax(-1)[:, 7].sum().backward()
    named = {name.replace(".default", ""): p for name, p in model.named_parameters()}
    return {"logits": {"all": sketch(rows)}, "gradients": sketch_gradients(named)}


def resave(folder: str, out: str) -> None:
    load(folder).save_pretrained(out)


def complaints(folder: str) -> list[str]:
    """Lists what transformers objects to, opening a folder as the class that it names."""
    (name,) = json.loads((Path(folder) / "config.json").read_text())["architectures"]
    transformers.AutoTokenizer.from_pretrained(folder)
    _, report = getattr(transformers, name).from_pretrained(folder, output_loading_info=True)
    return [f"{kind}: {item}" for kind, items in report.items() for item in items]


TASKS: dict[str, Callable[..., Any]] = {
    task.__name__: task
    for group in (
        (logits, generate, distributions, optimise, classify, ppo, dpo, grpo, lora),
        (layouts, write, card, pickle, adapt, resave, complaints),
    )
    for task in group
}


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(TASKS[request["task"]](**request["arguments"])), flush=True)


if __name__ == "__main__":
    main()
