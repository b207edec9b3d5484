# Trains keywords with an encoder, and tests it and the built-in ones under three searches. "make keywords" writes the
# files under sets/. docs/results.md says how those under retrieval/ were made, and has the figures, which
# "go run ./bench/tables OUT" prints.
name: keywords
seed: 1

data:
  topiocqa:
    train: retrieval/topiocqa/topiocqa_train.json.gz
    test: retrieval/topiocqa/topiocqa_dev.json.gz
    corpus: retrieval/topiocqa/corpus.jsonl.gz
    qrels: [retrieval/topiocqa/qrels/train.tsv.gz, retrieval/topiocqa/qrels/dev.tsv]
  doc2dial:
    train: sets/doc2dial/train.jsonl
    validation: sets/doc2dial/validation.jsonl
    test: sets/doc2dial/test.jsonl
    corpus: sets/doc2dial/corpus.jsonl
    qrels: sets/doc2dial/qrels.tsv
  qrecc:
    train: sets/qrecc/train.jsonl
    validation: sets/qrecc/validation.jsonl
    corpus: sets/qrecc/corpus.jsonl
    qrels: sets/qrecc/qrels.tsv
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
    sample: {train: 250}
  doqa-long:
    train: sets/doqa-long/train.jsonl
    validation: sets/doqa-long/validation.jsonl
    corpus: sets/doqa-long/corpus.jsonl
    qrels: sets/doqa-long/qrels.tsv
  cast21: &cast
    test: retrieval/cast/2021_manual_evaluation_topics_v1.0.json.gz
    corpus: retrieval/cast/corpus.jsonl.gz
    qrels: retrieval/cast/qrels/test.tsv
  cast22: {<<: *cast, test: retrieval/cast/2022_evaluation_topics_tree_v1.0.json.gz}
  clapnq:
    test: retrieval/mtrag-clapnq/conversations.json.gz
    corpus: retrieval/mtrag-clapnq/corpus.jsonl.gz
    qrels: retrieval/mtrag-clapnq/qrels/dev.tsv
  cloud:
    test: retrieval/mtrag-cloud/conversations.json.gz
    corpus: retrieval/mtrag-cloud/corpus.jsonl.gz
    qrels: retrieval/mtrag-cloud/qrels/dev.tsv
  fiqa:
    test: retrieval/mtrag-fiqa/conversations.json.gz
    corpus: retrieval/mtrag-fiqa/corpus.jsonl.gz
    qrels: retrieval/mtrag-fiqa/qrels/dev.tsv

retrievers:
  words: {from: bm25}
  dense: {from: sentence-transformers/all-MiniLM-L6-v2}
  both: {fuse: [words, dense]}

rewriters:
  keywords: {from: keywords}
  repeated: {from: keywords, form: repeated}
  tuned:
    from: sentence-transformers/all-MiniLM-L6-v2
    method: ranking
    reward: words
    data: [topiocqa, doc2dial, qrecc, quac-long, answers, doqa-long]
    encoder: {tokens: 160}
    train: {epochs: 3}
  tuned-dense:
    from: tuned
    reward: dense
    data: [topiocqa, qrecc, doqa-long]
    sweep: {form: [mixed, repeated, appended]}
  default: {from: HuggingFaceTB/SmolLM2-360M-Instruct}
  exchange: {rule: history, turns: 1}
  previous: {rule: questions, turns: 1}
  questions: {rule: questions}
  history: {rule: history}
  people: {rewrites: retrieval/cast/rewrite.jsonl}
  clapnq-mixtral: {rewrites: retrieval/mtrag-clapnq/clapnq_rewrite.jsonl}
  clapnq-sonnet: {rewrites: retrieval/mtrag-clapnq/clapnq_rewrite_sonnet4.jsonl}
  cloud-mixtral: {rewrites: retrieval/mtrag-cloud/cloud_rewrite.jsonl}
  cloud-sonnet: {rewrites: retrieval/mtrag-cloud/cloud_rewrite_sonnet4.jsonl}
  fiqa-mixtral: {rewrites: retrieval/mtrag-fiqa/fiqa_rewrite.jsonl}
  fiqa-sonnet: {rewrites: retrieval/mtrag-fiqa/fiqa_rewrite_sonnet4.jsonl}

# A system is named DATA-SEARCH-WAY, where the way is left out for the question as it was asked.
systems:
  topiocqa-words: {retriever: words, data: topiocqa}
  topiocqa-words-keywords: {retriever: words, data: topiocqa, rewriter: keywords}
  topiocqa-words-repeated: {retriever: words, data: topiocqa, rewriter: repeated}
  topiocqa-words-tuned: {retriever: words, data: topiocqa, rewriter: tuned}
  topiocqa-words-default: {retriever: words, data: topiocqa, rewriter: default}
  topiocqa-words-exchange: {retriever: words, data: topiocqa, rewriter: exchange}
  topiocqa-words-previous: {retriever: words, data: topiocqa, rewriter: previous}
  topiocqa-words-questions: {retriever: words, data: topiocqa, rewriter: questions}
  topiocqa-words-history: {retriever: words, data: topiocqa, rewriter: history}
  topiocqa-dense: {retriever: dense, data: topiocqa}
  topiocqa-dense-keywords: {retriever: dense, data: topiocqa, rewriter: keywords}
  topiocqa-both: {retriever: both, data: topiocqa}
  topiocqa-both-keywords: {retriever: both, data: topiocqa, rewriter: keywords}
  cast21-words: {retriever: words, data: cast21}
  cast21-words-keywords: {retriever: words, data: cast21, rewriter: keywords}
  cast21-words-repeated: {retriever: words, data: cast21, rewriter: repeated}
  cast21-words-tuned: {retriever: words, data: cast21, rewriter: tuned}
  cast21-words-default: {retriever: words, data: cast21, rewriter: default}
  cast21-words-exchange: {retriever: words, data: cast21, rewriter: exchange}
  cast21-words-previous: {retriever: words, data: cast21, rewriter: previous}
  cast21-words-questions: {retriever: words, data: cast21, rewriter: questions}
  cast21-words-history: {retriever: words, data: cast21, rewriter: history}
  cast21-words-people: {retriever: words, data: cast21, rewriter: people}
  cast21-dense: {retriever: dense, data: cast21}
  cast21-dense-keywords: {retriever: dense, data: cast21, rewriter: keywords}
  cast21-dense-tuned-dense: {retriever: dense, data: cast21, rewriter: tuned-dense}
  cast21-both: {retriever: both, data: cast21}
  cast21-both-keywords: {retriever: both, data: cast21, rewriter: keywords}
  cast21-both-tuned-dense: {retriever: both, data: cast21, rewriter: tuned-dense}
  cast22-words: {retriever: words, data: cast22}
  cast22-words-keywords: {retriever: words, data: cast22, rewriter: keywords}
  cast22-words-repeated: {retriever: words, data: cast22, rewriter: repeated}
  cast22-words-tuned: {retriever: words, data: cast22, rewriter: tuned}
  cast22-words-default: {retriever: words, data: cast22, rewriter: default}
  cast22-words-exchange: {retriever: words, data: cast22, rewriter: exchange}
  cast22-words-previous: {retriever: words, data: cast22, rewriter: previous}
  cast22-words-questions: {retriever: words, data: cast22, rewriter: questions}
  cast22-words-history: {retriever: words, data: cast22, rewriter: history}
  cast22-words-people: {retriever: words, data: cast22, rewriter: people}
  cast22-dense: {retriever: dense, data: cast22}
  cast22-dense-keywords: {retriever: dense, data: cast22, rewriter: keywords}
  cast22-dense-tuned-dense: {retriever: dense, data: cast22, rewriter: tuned-dense}
  cast22-both: {retriever: both, data: cast22}
  cast22-both-keywords: {retriever: both, data: cast22, rewriter: keywords}
  cast22-both-tuned-dense: {retriever: both, data: cast22, rewriter: tuned-dense}
  clapnq-words: {retriever: words, data: clapnq}
  clapnq-words-keywords: {retriever: words, data: clapnq, rewriter: keywords}
  clapnq-words-repeated: {retriever: words, data: clapnq, rewriter: repeated}
  clapnq-words-tuned: {retriever: words, data: clapnq, rewriter: tuned}
  clapnq-words-default: {retriever: words, data: clapnq, rewriter: default}
  clapnq-words-exchange: {retriever: words, data: clapnq, rewriter: exchange}
  clapnq-words-previous: {retriever: words, data: clapnq, rewriter: previous}
  clapnq-words-questions: {retriever: words, data: clapnq, rewriter: questions}
  clapnq-words-history: {retriever: words, data: clapnq, rewriter: history}
  clapnq-words-mixtral: {retriever: words, data: clapnq, rewriter: clapnq-mixtral}
  clapnq-words-sonnet: {retriever: words, data: clapnq, rewriter: clapnq-sonnet}
  clapnq-dense: {retriever: dense, data: clapnq}
  clapnq-dense-keywords: {retriever: dense, data: clapnq, rewriter: keywords}
  clapnq-dense-tuned-dense: {retriever: dense, data: clapnq, rewriter: tuned-dense}
  clapnq-both: {retriever: both, data: clapnq}
  clapnq-both-keywords: {retriever: both, data: clapnq, rewriter: keywords}
  clapnq-both-tuned-dense: {retriever: both, data: clapnq, rewriter: tuned-dense}
  cloud-words: {retriever: words, data: cloud}
  cloud-words-keywords: {retriever: words, data: cloud, rewriter: keywords}
  cloud-words-repeated: {retriever: words, data: cloud, rewriter: repeated}
  cloud-words-tuned: {retriever: words, data: cloud, rewriter: tuned}
  cloud-words-default: {retriever: words, data: cloud, rewriter: default}
  cloud-words-exchange: {retriever: words, data: cloud, rewriter: exchange}
  cloud-words-previous: {retriever: words, data: cloud, rewriter: previous}
  cloud-words-questions: {retriever: words, data: cloud, rewriter: questions}
  cloud-words-history: {retriever: words, data: cloud, rewriter: history}
  cloud-words-mixtral: {retriever: words, data: cloud, rewriter: cloud-mixtral}
  cloud-words-sonnet: {retriever: words, data: cloud, rewriter: cloud-sonnet}
  cloud-dense: {retriever: dense, data: cloud}
  cloud-dense-keywords: {retriever: dense, data: cloud, rewriter: keywords}
  cloud-dense-tuned-dense: {retriever: dense, data: cloud, rewriter: tuned-dense}
  cloud-both: {retriever: both, data: cloud}
  cloud-both-keywords: {retriever: both, data: cloud, rewriter: keywords}
  cloud-both-tuned-dense: {retriever: both, data: cloud, rewriter: tuned-dense}
  fiqa-words: {retriever: words, data: fiqa}
  fiqa-words-keywords: {retriever: words, data: fiqa, rewriter: keywords}
  fiqa-words-repeated: {retriever: words, data: fiqa, rewriter: repeated}
  fiqa-words-tuned: {retriever: words, data: fiqa, rewriter: tuned}
  fiqa-words-default: {retriever: words, data: fiqa, rewriter: default}
  fiqa-words-exchange: {retriever: words, data: fiqa, rewriter: exchange}
  fiqa-words-previous: {retriever: words, data: fiqa, rewriter: previous}
  fiqa-words-questions: {retriever: words, data: fiqa, rewriter: questions}
  fiqa-words-history: {retriever: words, data: fiqa, rewriter: history}
  fiqa-words-mixtral: {retriever: words, data: fiqa, rewriter: fiqa-mixtral}
  fiqa-words-sonnet: {retriever: words, data: fiqa, rewriter: fiqa-sonnet}
  fiqa-dense: {retriever: dense, data: fiqa}
  fiqa-dense-keywords: {retriever: dense, data: fiqa, rewriter: keywords}
  fiqa-dense-tuned-dense: {retriever: dense, data: fiqa, rewriter: tuned-dense}
  fiqa-both: {retriever: both, data: fiqa}
  fiqa-both-keywords: {retriever: both, data: fiqa, rewriter: keywords}
  fiqa-both-tuned-dense: {retriever: both, data: fiqa, rewriter: tuned-dense}
  doc2dial-words: {retriever: words, data: doc2dial}
  doc2dial-words-keywords: {retriever: words, data: doc2dial, rewriter: keywords}
  doc2dial-words-repeated: {retriever: words, data: doc2dial, rewriter: repeated}
  doc2dial-words-tuned: {retriever: words, data: doc2dial, rewriter: tuned}
  doc2dial-words-exchange: {retriever: words, data: doc2dial, rewriter: exchange}
  doc2dial-words-previous: {retriever: words, data: doc2dial, rewriter: previous}
  doc2dial-words-questions: {retriever: words, data: doc2dial, rewriter: questions}
  doc2dial-words-history: {retriever: words, data: doc2dial, rewriter: history}
  doc2dial-dense: {retriever: dense, data: doc2dial}
  doc2dial-dense-keywords: {retriever: dense, data: doc2dial, rewriter: keywords}
  doc2dial-both: {retriever: both, data: doc2dial}
  doc2dial-both-keywords: {retriever: both, data: doc2dial, rewriter: keywords}
