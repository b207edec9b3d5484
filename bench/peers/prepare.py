"""Makes models for bench/speed.

prepare.py reader MODEL OUT fp32|int8     converts one for ONNX Runtime
prepare.py rewriter MODEL OUT fp32|int8   converts one for CTranslate2
prepare.py random TEXTS OUT               writes GPT-2 and RoBERTa-base with random weights
prepare.py random-chat TEXTS OUT          writes SmolLM2-360M with random weights
prepare.py random-search TEXTS OUT        writes MiniLM-L6 with random weights, to embed and to rerank
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

USUAL_TOKENS = 14  # of a rewrite
CHAT_TEMPLATE = (
    "{% for m in messages %}{{ '<|im_start|>' + m['role'] + '\\n' + m['content'] + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def rewriter(folder: str, out: str, precision: str) -> None:
    from ctranslate2.converters import TransformersConverter

    class Converter(TransformersConverter):
        def load_model(self, *args: Any, **kwargs: Any) -> Any:
            model = super().load_model(*args, **kwargs)
            # CTranslate2 scales a T5's outputs if this is set, and transformers 5 sets it for Flan-T5 too.
            if hasattr(model.config, "scale_decoder_outputs"):
                model.config.tie_word_embeddings = model.config.scale_decoder_outputs
            return model

    Converter(folder).convert(out, quantization="int8_float32" if precision == "int8" else "float32", force=True)


def reader(folder: str, out: str, precision: str) -> None:
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder, attn_implementation="eager")
    ids, mask = torch.full((2, 9), 5), torch.ones(2, 9, dtype=torch.long)
    mask[1, 5:] = 0
    names, path = ["input_ids", "attention_mask", "start", "end"], f"{out}/model.onnx"
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    torch.onnx.export(model, (ids, mask), path, input_names=names[:2], output_names=names[2:], dynamic_axes=axes, dynamo=False)
    optimize_model(path, "bert", model.config.num_attention_heads, model.config.hidden_size).save_model_to_file(path)
    if precision == "int8":  # ONNX cannot infer the types that fused operators give
        quantize_dynamic(path, path, extra_options={"DefaultTensorType": TensorProto.FLOAT})


def tokenizer(kind: Any, texts: list[str], size: int, special: list[str], **roles: Any) -> Any:
    """Learns whole words of the texts, and fills the vocabulary with words that only a model writes."""
    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator(texts, size, min_frequency=1, show_progress=False, special_tokens=special)
    model = json.loads(learner.to_str())["model"]
    vocabulary = model["vocab"] | {f"Ġw{i}": i for i in range(len(model["vocab"]), size)}
    return kind(vocab=vocabulary, merges=[tuple(merge) for merge in model["merges"]], **roles)


@torch.no_grad()
def random(texts_file: str, out: str) -> None:
    torch.manual_seed(1)
    texts = json.loads(Path(texts_file).read_text())
    shape = transformers.RobertaConfig(vocab_size=50265, max_position_embeddings=514, type_vocab_size=1)
    transformers.RobertaForQuestionAnswering(shape).save_pretrained(f"{out}/reader")
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer(transformers.RobertaTokenizer, texts, shape.vocab_size, special).save_pretrained(f"{out}/reader")

    # A random model would never end a text. So one dimension of its final state is a
    # constant, which gives the end token alone one chance in USUAL_TOKENS.
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(bos_token_id=0, eos_token_id=0))
    norm, table = model.transformer.ln_f, model.transformer.wte.weight
    norm.weight[0], norm.bias[0] = 0, math.log(len(table) / USUAL_TOKENS)
    table[:, 0], table[0] = 0, 0
    table[0, 0] = 1
    model.save_pretrained(f"{out}/rewriter")
    tokenizer(transformers.GPT2Tokenizer, texts, len(table), ["<|endoftext|>"]).save_pretrained(f"{out}/rewriter")


@torch.no_grad()
def random_chat(texts_file: str, out: str) -> None:
    torch.manual_seed(1)
    shape = transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=960,
        intermediate_size=2560,
        num_hidden_layers=32,
        num_attention_heads=15,
        num_key_value_heads=5,
        max_position_embeddings=8192,
        tie_word_embeddings=True,
        bos_token_id=1,
        eos_token_id=2,
        pad_token_id=2,
    )
    model = transformers.LlamaForCausalLM(shape)

    # It ends a text as soon as it may. No layer writes to the first dimension, which the
    # final norm makes large, and in which the end token is twenty times any other.
    for layer in model.model.layers:
        layer.self_attn.o_proj.weight[0] = 0
        layer.mlp.down_proj.weight[0] = 0
    table = model.model.embed_tokens.weight
    table[:, 0], table[shape.eos_token_id, 0] = 0.05, 1
    model.model.norm.weight[0] = 1000
    model.to(torch.bfloat16).save_pretrained(out)

    texts, special = json.loads(Path(texts_file).read_text()), ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    roles = {"bos_token": special[1], "eos_token": special[2], "pad_token": special[2], "chat_template": CHAT_TEMPLATE}
    tokenizer(transformers.GPT2Tokenizer, texts, len(table), special, **roles).save_pretrained(out)


def random_search(texts_file: str, out: str) -> None:
    torch.manual_seed(1)
    shape = transformers.BertConfig(hidden_size=384, intermediate_size=1536, num_hidden_layers=6, num_labels=1)
    learner = BertWordPieceTokenizer()
    learner.train_from_iterator(json.loads(Path(texts_file).read_text()), shape.vocab_size, min_frequency=1, show_progress=False)
    for name, kind in {"embedder": transformers.BertModel, "reranker": transformers.BertForSequenceClassification}.items():
        kind(shape).save_pretrained(f"{out}/{name}")
        transformers.BertTokenizer(vocab=learner.get_vocab(), model_max_length=256).save_pretrained(f"{out}/{name}")

    embedder, modules = Path(out, "embedder"), {"": "Transformer", "1_Pooling": "Pooling"}
    listed = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in modules.items()]
    (embedder / "modules.json").write_text(json.dumps(listed))
    (embedder / "1_Pooling").mkdir()
    pooling = {"word_embedding_dimension": shape.hidden_size, "pooling_mode_mean_tokens": True}
    (embedder / "1_Pooling/config.json").write_text(json.dumps(pooling))


if __name__ == "__main__":
    commands: dict[str, Any] = {
        "reader": reader,
        "rewriter": rewriter,
        "random": random,
        "random-chat": random_chat,
        "random-search": random_search,
    }
    commands[sys.argv[1]](*sys.argv[2:])
