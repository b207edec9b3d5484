# Tests each way of asking under four searches, on CAsT and MTRAG. Nothing is trained. docs/results.md says how the
# files under retrieval/ were made, and has the figures, which "go run ./bench/tables OUT" prints.
name: hybrid

data:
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
  best: {from: cross-encoder/ms-marco-MiniLM-L6-v2, rerank: both, depth: 20}

rewriters:
  exchange: {rule: history, turns: 1}
  questions: {rule: questions}
  history: {rule: history}
  keywords: {from: keywords}
  people: {rewrites: retrieval/cast/rewrite.jsonl}
  clapnq-sonnet: {rewrites: retrieval/mtrag-clapnq/clapnq_rewrite_sonnet4.jsonl}
  cloud-sonnet: {rewrites: retrieval/mtrag-cloud/cloud_rewrite_sonnet4.jsonl}
  fiqa-sonnet: {rewrites: retrieval/mtrag-fiqa/fiqa_rewrite_sonnet4.jsonl}

# A system is named DATA-SEARCH-WAY, where the way is left out for the question as it was asked.
systems:
  cast21-words: {retriever: words, data: cast21}
  cast21-words-exchange: {retriever: words, data: cast21, rewriter: exchange}
  cast21-words-questions: {retriever: words, data: cast21, rewriter: questions}
  cast21-words-history: {retriever: words, data: cast21, rewriter: history}
  cast21-words-keywords: {retriever: words, data: cast21, rewriter: keywords}
  cast21-words-people: {retriever: words, data: cast21, rewriter: people}
  cast21-dense: {retriever: dense, data: cast21}
  cast21-dense-exchange: {retriever: dense, data: cast21, rewriter: exchange}
  cast21-dense-questions: {retriever: dense, data: cast21, rewriter: questions}
  cast21-dense-history: {retriever: dense, data: cast21, rewriter: history}
  cast21-dense-keywords: {retriever: dense, data: cast21, rewriter: keywords}
  cast21-dense-people: {retriever: dense, data: cast21, rewriter: people}
  cast21-both: {retriever: both, data: cast21}
  cast21-both-exchange: {retriever: both, data: cast21, rewriter: exchange}
  cast21-both-questions: {retriever: both, data: cast21, rewriter: questions}
  cast21-both-history: {retriever: both, data: cast21, rewriter: history}
  cast21-both-keywords: {retriever: both, data: cast21, rewriter: keywords}
  cast21-both-people: {retriever: both, data: cast21, rewriter: people}
  cast21-best: {retriever: best, data: cast21}
  cast21-best-exchange: {retriever: best, data: cast21, rewriter: exchange}
  cast21-best-questions: {retriever: best, data: cast21, rewriter: questions}
  cast21-best-history: {retriever: best, data: cast21, rewriter: history}
  cast21-best-keywords: {retriever: best, data: cast21, rewriter: keywords}
  cast21-best-people: {retriever: best, data: cast21, rewriter: people}

  cast22-words: {retriever: words, data: cast22}
  cast22-words-exchange: {retriever: words, data: cast22, rewriter: exchange}
  cast22-words-questions: {retriever: words, data: cast22, rewriter: questions}
  cast22-words-history: {retriever: words, data: cast22, rewriter: history}
  cast22-words-keywords: {retriever: words, data: cast22, rewriter: keywords}
  cast22-words-people: {retriever: words, data: cast22, rewriter: people}
  cast22-dense: {retriever: dense, data: cast22}
  cast22-dense-exchange: {retriever: dense, data: cast22, rewriter: exchange}
  cast22-dense-questions: {retriever: dense, data: cast22, rewriter: questions}
  cast22-dense-history: {retriever: dense, data: cast22, rewriter: history}
  cast22-dense-keywords: {retriever: dense, data: cast22, rewriter: keywords}
  cast22-dense-people: {retriever: dense, data: cast22, rewriter: people}
  cast22-both: {retriever: both, data: cast22}
  cast22-both-exchange: {retriever: both, data: cast22, rewriter: exchange}
  cast22-both-questions: {retriever: both, data: cast22, rewriter: questions}
  cast22-both-history: {retriever: both, data: cast22, rewriter: history}
  cast22-both-keywords: {retriever: both, data: cast22, rewriter: keywords}
  cast22-both-people: {retriever: both, data: cast22, rewriter: people}
  cast22-best: {retriever: best, data: cast22}
  cast22-best-exchange: {retriever: best, data: cast22, rewriter: exchange}
  cast22-best-questions: {retriever: best, data: cast22, rewriter: questions}
  cast22-best-history: {retriever: best, data: cast22, rewriter: history}
  cast22-best-keywords: {retriever: best, data: cast22, rewriter: keywords}
  cast22-best-people: {retriever: best, data: cast22, rewriter: people}

  clapnq-words: {retriever: words, data: clapnq}
  clapnq-words-exchange: {retriever: words, data: clapnq, rewriter: exchange}
  clapnq-words-questions: {retriever: words, data: clapnq, rewriter: questions}
  clapnq-words-history: {retriever: words, data: clapnq, rewriter: history}
  clapnq-words-keywords: {retriever: words, data: clapnq, rewriter: keywords}
  clapnq-words-sonnet: {retriever: words, data: clapnq, rewriter: clapnq-sonnet}
  clapnq-dense: {retriever: dense, data: clapnq}
  clapnq-dense-exchange: {retriever: dense, data: clapnq, rewriter: exchange}
  clapnq-dense-questions: {retriever: dense, data: clapnq, rewriter: questions}
  clapnq-dense-history: {retriever: dense, data: clapnq, rewriter: history}
  clapnq-dense-keywords: {retriever: dense, data: clapnq, rewriter: keywords}
  clapnq-dense-sonnet: {retriever: dense, data: clapnq, rewriter: clapnq-sonnet}
  clapnq-both: {retriever: both, data: clapnq}
  clapnq-both-exchange: {retriever: both, data: clapnq, rewriter: exchange}
  clapnq-both-questions: {retriever: both, data: clapnq, rewriter: questions}
  clapnq-both-history: {retriever: both, data: clapnq, rewriter: history}
  clapnq-both-keywords: {retriever: both, data: clapnq, rewriter: keywords}
  clapnq-both-sonnet: {retriever: both, data: clapnq, rewriter: clapnq-sonnet}
  clapnq-best: {retriever: best, data: clapnq}
  clapnq-best-exchange: {retriever: best, data: clapnq, rewriter: exchange}
  clapnq-best-questions: {retriever: best, data: clapnq, rewriter: questions}
  clapnq-best-history: {retriever: best, data: clapnq, rewriter: history}
  clapnq-best-keywords: {retriever: best, data: clapnq, rewriter: keywords}
  clapnq-best-sonnet: {retriever: best, data: clapnq, rewriter: clapnq-sonnet}

  cloud-words: {retriever: words, data: cloud}
  cloud-words-exchange: {retriever: words, data: cloud, rewriter: exchange}
  cloud-words-questions: {retriever: words, data: cloud, rewriter: questions}
  cloud-words-history: {retriever: words, data: cloud, rewriter: history}
  cloud-words-keywords: {retriever: words, data: cloud, rewriter: keywords}
  cloud-words-sonnet: {retriever: words, data: cloud, rewriter: cloud-sonnet}
  cloud-dense: {retriever: dense, data: cloud}
  cloud-dense-exchange: {retriever: dense, data: cloud, rewriter: exchange}
  cloud-dense-questions: {retriever: dense, data: cloud, rewriter: questions}
  cloud-dense-history: {retriever: dense, data: cloud, rewriter: history}
  cloud-dense-keywords: {retriever: dense, data: cloud, rewriter: keywords}
  cloud-dense-sonnet: {retriever: dense, data: cloud, rewriter: cloud-sonnet}
  cloud-both: {retriever: both, data: cloud}
  cloud-both-exchange: {retriever: both, data: cloud, rewriter: exchange}
  cloud-both-questions: {retriever: both, data: cloud, rewriter: questions}
  cloud-both-history: {retriever: both, data: cloud, rewriter: history}
  cloud-both-keywords: {retriever: both, data: cloud, rewriter: keywords}
  cloud-both-sonnet: {retriever: both, data: cloud, rewriter: cloud-sonnet}
  cloud-best: {retriever: best, data: cloud}
  cloud-best-exchange: {retriever: best, data: cloud, rewriter: exchange}
  cloud-best-questions: {retriever: best, data: cloud, rewriter: questions}
  cloud-best-history: {retriever: best, data: cloud, rewriter: history}
  cloud-best-keywords: {retriever: best, data: cloud, rewriter: keywords}
  cloud-best-sonnet: {retriever: best, data: cloud, rewriter: cloud-sonnet}

  fiqa-words: {retriever: words, data: fiqa}
  fiqa-words-exchange: {retriever: words, data: fiqa, rewriter: exchange}
  fiqa-words-questions: {retriever: words, data: fiqa, rewriter: questions}
  fiqa-words-history: {retriever: words, data: fiqa, rewriter: history}
  fiqa-words-keywords: {retriever: words, data: fiqa, rewriter: keywords}
  fiqa-words-sonnet: {retriever: words, data: fiqa, rewriter: fiqa-sonnet}
  fiqa-dense: {retriever: dense, data: fiqa}
  fiqa-dense-exchange: {retriever: dense, data: fiqa, rewriter: exchange}
  fiqa-dense-questions: {retriever: dense, data: fiqa, rewriter: questions}
  fiqa-dense-history: {retriever: dense, data: fiqa, rewriter: history}
  fiqa-dense-keywords: {retriever: dense, data: fiqa, rewriter: keywords}
  fiqa-dense-sonnet: {retriever: dense, data: fiqa, rewriter: fiqa-sonnet}
  fiqa-both: {retriever: both, data: fiqa}
  fiqa-both-exchange: {retriever: both, data: fiqa, rewriter: exchange}
  fiqa-both-questions: {retriever: both, data: fiqa, rewriter: questions}
  fiqa-both-history: {retriever: both, data: fiqa, rewriter: history}
  fiqa-both-keywords: {retriever: both, data: fiqa, rewriter: keywords}
  fiqa-both-sonnet: {retriever: both, data: fiqa, rewriter: fiqa-sonnet}
  fiqa-best: {retriever: best, data: fiqa}
  fiqa-best-exchange: {retriever: best, data: fiqa, rewriter: exchange}
  fiqa-best-questions: {retriever: best, data: fiqa, rewriter: questions}
  fiqa-best-history: {retriever: best, data: fiqa, rewriter: history}
  fiqa-best-keywords: {retriever: best, data: fiqa, rewriter: keywords}
  fiqa-best-sonnet: {retriever: best, data: fiqa, rewriter: fiqa-sonnet}
