# Does rewriting help a small reader, with and without history? docs/results.md has the commands and the answers.
name: study
seed: 1

data:
  coqa: {train: "https://nlp.stanford.edu/data/coqa/coqa-dev-v1.0.json", test: 0.2, validation: 0.08, reward: 0.72}
  few: {from: coqa, sample: {validation: 10}}
  ruled: {train: ruled.jsonl, sample: {train: 110, validation: 8}} # written by template.jq
  canard: {train: "https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip", validation: 0.04}
  qrecc: {train: "https://github.com/apple/ml-qrecc/raw/main/dataset/qrecc_data.zip"}
  quac:
    train: https://s3.amazonaws.com/my89public/quac/train_v0.2.json
    test: 0.2
    validation: 0.08
    within: canard
    sample: {train: 100, validation: 25}

readers:
  published: {from: deepset/tinyroberta-squad2}
  coqa-blind: &reader {from: published, data: coqa, history: 0, train: {epochs: 1, batch: 8, learning_rate: 5e-5, dropout: 0}}
  coqa-history: {<<: *reader, history: 2}
  quac-blind: {<<: *reader, data: quac}
  quac-history: {<<: *reader, data: quac, history: 1}

rewriters:
  qrecc: {from: distilbert/distilgpt2, method: supervised, data: qrecc, decoding: {beams: 1}, train: &once {epochs: 1, dropout: 0}}
  supervised: {from: qrecc, method: supervised, data: canard, train: *once}
  human: {rewrites: canard}

  # On CoQA, two turns of history halve the cost.
  brief: {from: supervised, prompt: {history: 2}}
  sparse: &rloo
    from: brief
    method: rloo
    data: coqa
    reward: coqa-blind
    rloo: {temperature: 0.8}
    train: {steps: 75, batch: 8, learning_rate: 3e-5}
  dense: {<<: *rloo, signal: probability}

  rule: {rewrites: ruled}
  taught: {from: brief, method: supervised, data: ruled, prompt: {history: 1}, train: *once}

  unpaid: &unpaid
    from: brief
    method: ppo
    data: few
    reward: coqa-blind
    signal: none
    ppo: {updates: 1}
    train: {steps: 45, batch: 8, validate_every: 15}
  mixer: {<<: *unpaid, ppo: {updates: 1, mixer: {}}}

systems:
  coqa-blind:              &coqa {reader: coqa-blind, data: coqa}
  coqa-blind+supervised:   {<<: *coqa, rewriter: brief}
  coqa-blind+sparse:       {<<: *coqa, rewriter: sparse}
  coqa-blind+dense:        {<<: *coqa, rewriter: dense}
  coqa-blind+rule:         {<<: *coqa, rewriter: rule}
  coqa-blind+taught:       {<<: *coqa, rewriter: taught}
  coqa-history:            {reader: coqa-history, data: coqa}
  coqa-history+supervised: {reader: coqa-history, data: coqa, rewriter: brief, baseline: coqa-history}

  quac-blind:              &quac {reader: quac-blind, data: quac}
  quac-blind+human:        {<<: *quac, rewriter: human}
  quac-blind+supervised:   {<<: *quac, rewriter: supervised}
  quac-history:            {reader: quac-history, data: quac}
  quac-history+human:      {reader: quac-history, data: quac, rewriter: human, baseline: quac-history}
  quac-history+supervised: {reader: quac-history, data: quac, rewriter: supervised, baseline: quac-history}

  before-mixer: {reader: coqa-blind, data: few, split: validation, rewriter: brief}
