# A scheduled evaluation: it trains nothing, and tests the search and the rewriter that are in production.
# docs/scheduling.md says how the files beside it run this. Put in addresses that your scheduler's machine can reach.
name: nightly
data:
  # Without qrels, name a judge, as docs/judging.md shows.
  support: {test: chats.jsonl, qrels: qrels.tsv}
retrievers:
  ours: {http: "http://localhost:8000/search"}
rewriters:
  production: {http: "http://localhost:8000/rewrite"}
systems:
  plain:      {retriever: ours}
  production: {retriever: ours, rewriter: production}
# A night fails unless these hold, whatever the earlier nights scored.
require:
  production: {gain: 2, fallback_rate: 10, p95_ms: 800}
