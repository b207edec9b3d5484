"""Embeds texts with sentence-transformers: one JSON request a line, and one answer for each.

It serves the benchmark beside it, and the tests of models/retriever/dense.
"""

import json
import sys
import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import sentence_transformers
import torch


@dataclass(frozen=True)
class Request:
    """What to embed, and how."""

    folder: str
    texts: list[str]
    queries: bool = False
    precision: str = "fp32"
    batch: int = 32  # the library's own default
    device: str = "cpu"


@cache
def load(folder: str, precision: str, device: str) -> Any:
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    model = sentence_transformers.SentenceTransformer(folder, device=device, model_kwargs={"dtype": dtype})
    model.encode(["The first call sets the kernels up."])
    return model


def answer(request: Request) -> dict[str, Any]:
    model = load(request.folder, request.precision, request.device)
    encode = model.encode_query if request.queries else model.encode_document
    normalize = model.similarity_fn_name == "cosine"

    start = time.perf_counter()
    vectors = encode(request.texts, batch_size=request.batch, normalize_embeddings=normalize, convert_to_tensor=True)
    vectors = vectors.float().cpu()
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "vectors": vectors.tolist(), "version": sentence_transformers.__version__}


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # what the libraries print is no answer
    for line in sys.stdin:
        print(json.dumps(answer(Request(**json.loads(line)))), file=answers, flush=True)


if __name__ == "__main__":
    main()
