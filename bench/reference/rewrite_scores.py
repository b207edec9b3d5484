"""Scores rewrites with sacrebleu and rouge-score, for the Go parity tests.

Reads one JSON object on standard input:
    {"corpora": [{"rewrites": [...], "references": [...]}], "texts": [...]}
Prints the scores of each corpus, and both libraries' tokens for each text.
"""

import json
import sys
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer  # type: ignore
from rouge_score.tokenizers import DefaultTokenizer  # type: ignore
from sacrebleu import corpus_bleu  # type: ignore
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a  # type: ignore


def score(rewrites: list[str], references: list[str]) -> dict[str, float]:
    """Return the scores from 0 to 100, under the keys that reask uses."""
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)
    rows = [scorer.score(*pair) for pair in zip(references, rewrites, strict=True)]
    return {
        "bleu": corpus_bleu(rewrites, [references]).score,
        "rouge1_recall": 100 * fmean(row["rouge1"].recall for row in rows),
        "rouge1": 100 * fmean(row["rouge1"].fmeasure for row in rows),
        "rouge2": 100 * fmean(row["rouge2"].fmeasure for row in rows),
        "rouge_l": 100 * fmean(row["rougeL"].fmeasure for row in rows),
    }


def main() -> None:
    """Answer the request on standard input."""
    request = json.load(sys.stdin.buffer)
    corpora, texts = request.get("corpora", []), request.get("texts", [])
    bleu, rouge = Tokenizer13a(), DefaultTokenizer(use_stemmer=True)
    reply = {
        "scores": [score(c["rewrites"], c["references"]) for c in corpora],
        "bleu_tokens": [bleu(text.rstrip()).split() for text in texts],
        "rouge_tokens": [rouge.tokenize(text) for text in texts],
    }
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
