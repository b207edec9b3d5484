# Every stage on samples of CoQA and QReCC: a few minutes on two cores.
name: coqa-small
seed: 1

data:
  coqa:
    train: https://nlp.stanford.edu/data/coqa/coqa-train-v1.0.json
    test: https://nlp.stanford.edu/data/coqa/coqa-dev-v1.0.json
    validation: 0.07
    reward: 0.07
    sample: {train: 16, reward: 2, validation: 2, test: 9}
  qrecc:
    train: https://github.com/apple/ml-qrecc/raw/main/dataset/qrecc_data.zip
    sample: {train: 200, validation: 30}

readers:
  base: {from: deepset/tinyroberta-squad2, history: 2, train: {epochs: 1, batch: 8, learning_rate: 5e-5}}

rewriters:
  supervised:
    from: distilbert/distilgpt2
    method: supervised
    decoding: {beams: 2}
    train: {epochs: 1, steps: 20}
  augmented: {from: supervised, method: best-of, candidates: 3, train: {epochs: 1}}
  ppo: {from: augmented, method: ppo}

systems:
  end-to-end: {reader: base}
  pipeline:   {reader: base, rewriter: supervised}
  rl:         {reader: base, rewriter: ppo}
baseline: end-to-end
