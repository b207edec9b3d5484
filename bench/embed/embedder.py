"""Embeds texts or reranks pairs, with sentence-transformers or ONNX Runtime: one JSON request a line, and one answer.

It serves the benchmark beside it, and the tests of models/retriever/dense.
"""

import json
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import sentence_transformers
import torch


@dataclass(frozen=True)
class Request:
    """What to embed, and how. With `asked`, each text is reranked for its query, and its vector is its score."""

    folder: str
    texts: list[str]
    queries: bool = False
    asked: list[str] | None = None
    engine: bool = False
    precision: str = "fp32"
    batch: int = 32  # the library's own default
    device: str = "cpu"


@cache
def load(folder: str, reranks: bool, precision: str, device: str) -> Any:
    kind = sentence_transformers.CrossEncoder if reranks else sentence_transformers.SentenceTransformer
    return kind(folder, device=device, model_kwargs={"dtype": torch.bfloat16 if precision == "bf16" else torch.float32})


@cache
def load_engine(folder: str, reranks: bool, precision: str) -> Any:
    """Exports a BERT, has ONNX Runtime fuse its operators, and for int8 has it round them dynamically."""
    import onnxruntime
    import transformers
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            kind = transformers.AutoModelForSequenceClassification if reranks else transformers.AutoModel
            self.model = kind.from_pretrained(folder, attn_implementation="eager")

        def forward(self, ids: torch.Tensor, mask: torch.Tensor, segments: torch.Tensor) -> Any:
            return self.model(input_ids=ids, attention_mask=mask, token_type_ids=segments)[0]

    network, ids, mask = Network().eval(), torch.full((2, 9), 5), torch.ones(2, 9, dtype=torch.long)
    mask[1, 5:] = 0
    names, config = ["input_ids", "attention_mask", "token_type_ids"], network.model.config
    axes = {name: {0: "batch", 1: "tokens"} for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{scratch}/model.onnx"
        torch.onnx.export(network, (ids, mask, mask.clone()), path, input_names=names, dynamic_axes=axes, dynamo=False)
        optimize_model(path, "bert", config.num_attention_heads, config.hidden_size).save_model_to_file(path)
        if precision == "int8":  # ONNX cannot infer the types that fused operators give
            quantize_dynamic(path, path, extra_options={"DefaultTensorType": TensorProto.FLOAT})
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        return onnxruntime.InferenceSession(path, options)


def on_engine(request: Request, model: Any, session: Any) -> torch.Tensor:
    """Goes through batches that are sorted by length. An embedder is taken to pool by the mean."""
    sides = [request.asked, request.texts] if request.asked else [request.texts]
    tokens = model.tokenizer(*sides, truncation=True, max_length=model.max_seq_length)
    order = sorted(range(len(request.texts)), key=lambda i: len(tokens["input_ids"][i]))
    outputs = []
    for start in range(0, len(order), request.batch):
        chosen = order[start : start + request.batch]
        batch = model.tokenizer.pad({name: [rows[i] for i in chosen] for name, rows in tokens.items()}, return_tensors="np")
        output = session.run(None, dict(batch))[0]
        outputs.append(output if request.asked else (output * batch["attention_mask"][..., None].astype("float32")).sum(1))
    vectors = torch.cat([torch.from_numpy(output) for output in outputs])[torch.tensor(order).argsort()]
    return model.activation_fn(vectors) if request.asked else torch.nn.functional.normalize(vectors)


def on_torch(request: Request, model: Any) -> torch.Tensor:
    if request.asked:
        pairs = list(zip(request.asked, request.texts, strict=True))
        return model.predict(pairs, batch_size=request.batch, convert_to_tensor=True).reshape(-1, 1)
    encode = model.encode_query if request.queries else model.encode_document
    normalize = model.similarity_fn_name == "cosine"
    return encode(request.texts, batch_size=request.batch, normalize_embeddings=normalize, convert_to_tensor=True)


def answer(request: Request) -> dict[str, Any]:
    reranks = bool(request.asked)
    model = load(request.folder, reranks, "fp32" if request.engine else request.precision, request.device)
    session = load_engine(request.folder, reranks, request.precision) if request.engine else None

    start = time.perf_counter()
    vectors = (on_engine(request, model, session) if session else on_torch(request, model)).float().cpu()
    seconds = time.perf_counter() - start
    library = sys.modules["onnxruntime"] if session else sentence_transformers
    return {"seconds": seconds, "vectors": vectors.tolist(), "version": library.__version__}


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # what the libraries print is no answer
    for line in sys.stdin:
        print(json.dumps(answer(Request(**json.loads(line)))), file=answers, flush=True)


if __name__ == "__main__":
    main()
