# A scheduled evaluation: it trains nothing, and tests what is in production on today's data.
# docs/scheduling.md says how the files beside it run this.
name: nightly
data:
  support: {test: dialogues.csv}
readers:
  production: {from: deepset/roberta-base-squad2}
rewriters:
  production: {from: google/flan-t5-base}
systems:
  plain:     {reader: production}
  rewritten: {reader: production, rewriter: production}
