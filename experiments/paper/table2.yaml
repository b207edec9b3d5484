# Table 2 of Ishii et al. 2022: the smallest edits with the largest swings in F1, among a
# rewriter's samples and among perturbations. It shares its models with the other tables.
# At full size it needs a GPU. --set scale=0.01 runs it on a hundredth of the data.
# docs/paper.md says how to use other files, and where this departs from the paper.
name: table2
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
  canard:
    from: gpt2
    method: supervised
    data: canard
    train: {epochs: 10, batch: 64, learning_rate: 3e-5, warmup: 500, epsilon: 1e-6, patience: 3}
  upc: {perturb: upc}
  slw: {perturb: slw}
  wif: {perturb: wif}
  spp: {perturb: spp, from: google/flan-t5-base}

headroom:
  coqa: {reader: coqa, data: coqa, rewriter: canard}
  quac: {reader: quac, data: quac, rewriter: canard}

robustness:
  coqa: {reader: coqa, data: coqa}
  quac: {reader: quac, data: quac}
