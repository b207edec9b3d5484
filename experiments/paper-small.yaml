# The systems of Tables 1 and 5, as large as two cores allow in about two hours. The methods have the paper's
# settings. The models are half as deep, and each training is a few hundred steps, so batches are smaller and learning
# rates are higher. docs/results.md has the command and its figures.
name: paper-small
seed: 42

data:
  coqa:
    train: https://nlp.stanford.edu/data/coqa/coqa-dev-v1.0.json
    test: 0.3
    sample: {train: 240, validation: 12, test: 45}
  quac:
    train: https://s3.amazonaws.com/my89public/quac/train_v0.2.json
    test: https://s3.amazonaws.com/my89public/quac/val_v0.2.json
    sample: {train: 320, validation: 20, test: 150}
  # A question costs most when it is rewarded. As in the paper, these are among the questions that the reader learnt.
  coqa-ppo:     {from: coqa, sample: {train: 90, validation: 8}}
  quac-ppo:     {from: quac, sample: {train: 165, validation: 15}}
  coqa-best-of: {from: coqa, sample: {train: 22, validation: 2}}
  quac-best-of: {from: quac, sample: {train: 65, validation: 5}}
  canard: {train: "https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip"}
  qrecc:  {train: "https://github.com/apple/ml-qrecc/raw/main/dataset/qrecc_data.zip"}

readers:
  roberta: {from: deepset/tinyroberta-squad2}
  coqa:
    from: roberta
    data: coqa
    heads: coqa
    history: 100 # all turns that fit the query
    train: &reader {epochs: 1, batch: 8, learning_rate: 5e-5}
  quac: {from: roberta, data: quac, history: 1, train: *reader}

rewriters:
  gpt2:
    from: distilbert/distilgpt2
    prompt: {utterances: 3, max_tokens: 150}
    decoding: {beams: 5, min_tokens: 3, max_tokens: 50, repetition_penalty: 1.1, length_penalty: 1}
  qrecc:  {from: gpt2, method: supervised, data: qrecc, train: {epochs: 3, batch: 16, learning_rate: 1e-4}}
  canard: {from: gpt2, method: supervised, data: canard, train: {epochs: 2, batch: 16, learning_rate: 1e-4}}
  coqa-ppo: &ppo
    from: qrecc
    method: ppo
    data: coqa-ppo
    reward: coqa
    train: {epochs: 1, batch: 8, learning_rate: 1e-5, validate_every: 80}
    ppo: {updates: 1, beam_rollouts: true, mixer: {tokens: 3, every: 30}}
  quac-ppo: {<<: *ppo, from: canard, data: quac-ppo, reward: quac}
  coqa-best-of: &best
    from: qrecc
    method: best-of
    data: coqa-best-of
    reward: coqa
    candidates: 10
    top_k: 10
    top_p: 0.95
    selection: first-sample
    train: {epochs: 2, batch: 16, learning_rate: 3e-5}
  quac-best-of: {<<: *best, from: canard, data: quac-best-of, reward: quac}

systems:
  coqa-end-to-end: {data: coqa, reader: coqa, published: {f1: 84.5, em: 76.4}}
  coqa-pipeline:   {data: coqa, reader: coqa, rewriter: qrecc, published: {f1: 82.9}}
  coqa-best-of:    {data: coqa, reader: coqa, rewriter: coqa-best-of, published: {f1: 84.1, em: 76.0}}
  coqa-ppo:        {data: coqa, reader: coqa, rewriter: coqa-ppo, published: {f1: 84.7}}
  quac-end-to-end: {data: quac, reader: quac, published: {f1: 67.8, em: 51.47, heq_q: 63.5, heq_d: 7.9}}
  quac-pipeline:   {data: quac, reader: quac, rewriter: canard, published: {f1: 66.5, heq_q: 62.5, heq_d: 7.4}}
  quac-best-of:    {data: quac, reader: quac, rewriter: quac-best-of, published: {f1: 67.81, em: 51.50}}
  quac-ppo:        {data: quac, reader: quac, rewriter: quac-ppo, published: {f1: 67.4, heq_q: 62.7, heq_d: 8.1}}
