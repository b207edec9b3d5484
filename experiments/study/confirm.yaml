# One comparison, on dialogues that neither trained the reader nor helped to choose the rule.
# docs/results.md says where the three paths come from.
name: confirm
data: {fresh: {test: fresh.json}}
readers: {blind: {from: coqa-blind}}
rewriters: {rule: {rewrites: ruled.jsonl}}
systems:
  blind: {reader: blind}
  rule: {reader: blind, rewriter: rule}
