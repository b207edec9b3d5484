# PPO and RLOO at their defaults, with random weights of the real shapes. check.py reads their gradients' norms.
precision: bf16
data:
  quac: {train: quac/train.merged.json, sample: {validation: 4}}
readers:
  base: {from: models/random/reader, history: 1}
rewriters:
  ppo:  {from: models/random/rewriter, method: ppo, train: {steps: 200}}
  rloo: {from: models/random/rewriter, method: rloo, train: {steps: 200}}
systems:
  plain: {reader: base, split: validation}
