# Table 5 of Ishii et al. 2022: rewriters trained on the best of 10 samples.
# At full size it needs a GPU. --set scale=0.01 runs it on a hundredth of the data.
# docs/paper.md says how to use other files, and where this departs from the paper.
name: table5
seed: 42

data:
  coqa:
    train: https://nlp.stanford.edu/data/coqa/coqa-train-v1.0.json
    test: https://nlp.stanford.edu/data/coqa/coqa-dev-v1.0.json
  quac:
    train: https://s3.amazonaws.com/my89public/quac/train_v0.2.json
    test: https://s3.amazonaws.com/my89public/quac/val_v0.2.json
  canard:
    train: https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip
    validation: https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip
  qrecc:
    train: https://github.com/apple/ml-qrecc/raw/main/dataset/qrecc_data.zip

readers:
  roberta: {from: FacebookAI/roberta-base}
  coqa:
    from: roberta
    data: coqa
    heads: coqa
    history: 100 # all turns that fit the query
    train: {epochs: 10, batch: 120, learning_rate: 3e-5, warmup: 1000, patience: 3}
  quac:
    from: roberta
    data: quac
    history: 1
    train: {epochs: 10, batch: 120, learning_rate: 3e-5, warmup: 0, patience: 4}

rewriters:
  gpt2:
    from: openai-community/gpt2
    prompt: {utterances: 3, max_tokens: 150}
    decoding: {beams: 5, min_tokens: 3, max_tokens: 50, repetition_penalty: 1.1, length_penalty: 1}
  qrecc:
    from: gpt2
    method: supervised
    data: qrecc
    train: &supervised {epochs: 10, batch: 64, learning_rate: 3e-5, warmup: 500, epsilon: 1e-6, patience: 3}
  canard: {from: gpt2, method: supervised, data: canard, train: *supervised}
  coqa-qrecc: &best
    from: qrecc
    method: best-of
    data: coqa
    reward: coqa
    candidates: 10
    top_k: 10
    top_p: 0.95
    selection: first-sample
    train: *supervised
  coqa-canard: {<<: *best, from: canard}
  quac-qrecc:  {<<: *best, data: quac, reward: quac}
  quac-canard: {<<: *best, data: quac, reward: quac, from: canard}

systems:
  coqa-end-to-end: {data: coqa, reader: coqa, published: {f1: 84.5, em: 76.4}}
  coqa-qrecc:      {data: coqa, reader: coqa, rewriter: coqa-qrecc, published: {f1: 84.1, em: 76.0}}
  coqa-canard:     {data: coqa, reader: coqa, rewriter: coqa-canard, published: {f1: 83.7, em: 75.8}}
  quac-end-to-end: {data: quac, reader: quac, published: {f1: 67.83, em: 51.47}}
  quac-qrecc:      {data: quac, reader: quac, rewriter: quac-qrecc, published: {f1: 67.83, em: 51.48}}
  quac-canard:     {data: quac, reader: quac, rewriter: quac-canard, published: {f1: 67.81, em: 51.50}}
