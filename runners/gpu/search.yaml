# A chat model with and without LoRA, embedding, reranking and ranking, from random weights of the real shapes.
# Its scores mean nothing. check.py reads where each stage ran, and the gradients' norms.
precision: bf16
data:
  canard:
    train: canard/train.joinable.json
    test: 0.1
    corpus: retrieval/quac/corpus.jsonl.gz
    qrels: retrieval/quac/qrels/train.tsv.gz
retrievers:
  words:    {from: bm25}
  dense:    {from: models/random-search/embedder}
  reranked: {from: models/random-search/reranker, rerank: dense}
rewriters:
  chat:     {from: models/random-chat, decoding: &any {min_tokens: 14, keep: 0, grounded: false}}
  lora:     {from: models/random-chat, method: supervised, decoding: *any, train: {lora: {}, steps: 50}}
  keywords: {from: models/random-search/embedder, method: ranking, reward: words, train: {steps: 50}}
systems:
  dense:    {retriever: dense}
  reranked: {retriever: reranked}
  words:    {retriever: words}
  chat:     {retriever: words, rewriter: chat}
  lora:     {retriever: words, rewriter: lora}
  keywords: {retriever: words, rewriter: keywords}
baseline: words
