# Trains the built-in keywords from random weights. "make keywords" writes these data sets, runs this file, and copies
# the model into the source. docs/keywords.md says what each set is, and credits the data.
name: builtin-keywords
seed: 1

data:
  doc2dial:
    train: sets/doc2dial/train.jsonl
    validation: sets/doc2dial/validation.jsonl
    corpus: sets/doc2dial/corpus.jsonl
    qrels: sets/doc2dial/qrels.tsv
  qrecc:
    train: sets/qrecc/train.jsonl
    validation: sets/qrecc/validation.jsonl
    corpus: sets/qrecc/corpus.jsonl
    qrels: sets/qrecc/qrels.tsv
  coqa:
    train: sets/coqa/train.jsonl
    validation: sets/coqa/validation.jsonl
    corpus: sets/coqa/corpus.jsonl
    qrels: sets/coqa/qrels.tsv
  quac:
    train: sets/quac/train.jsonl
    validation: sets/quac/validation.jsonl
    corpus: sets/quac/corpus.jsonl
    qrels: sets/quac/qrels.tsv
  quac-shifting:
    train: sets/quac-shifting/train.jsonl
    validation: sets/quac-shifting/validation.jsonl
    corpus: sets/quac-shifting/corpus.jsonl
    qrels: sets/quac-shifting/qrels.tsv
  quac-long:
    train: sets/quac-long/train.jsonl
    validation: sets/quac-long/validation.jsonl
    corpus: sets/quac-long/corpus.jsonl
    qrels: sets/quac-long/qrels.tsv
  answers:
    train: sets/answers/train.jsonl
    validation: sets/answers/validation.jsonl
    corpus: sets/answers/corpus.jsonl
    qrels: sets/answers/qrels.tsv
  doqa:
    train: sets/doqa/train.jsonl
    validation: sets/doqa/validation.jsonl
    corpus: sets/doqa/corpus.jsonl
    qrels: sets/doqa/qrels.tsv
  doqa-long:
    train: sets/doqa-long/train.jsonl
    validation: sets/doqa-long/validation.jsonl
    corpus: sets/doqa-long/corpus.jsonl
    qrels: sets/doqa-long/qrels.tsv

retrievers:
  words: {from: bm25}

rewriters:
  builtin:
    from: keywords
    method: ranking
    untrained: true
    form: mixed
    data: [doc2dial, qrecc, coqa, quac, quac-shifting, quac-long, answers, doqa, doqa-long]
    train: {epochs: 2, learning_rate: 3e-3}
