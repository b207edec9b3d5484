# Table 1 of Ishii et al. 2022: end-to-end, pipeline, PPO and EXCORD on CoQA and QuAC.
# At full size it needs a GPU. --set scale=0.01 runs it on a hundredth of the data.
# docs/paper.md says how to use other files, and where this departs from the paper.
name: table1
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
  coqa: &coqa
    from: roberta
    data: coqa
    heads: coqa
    history: 100 # all turns that fit the query
    train: {epochs: 10, batch: 120, learning_rate: 3e-5, warmup: 1000, patience: 3}
  quac: &quac
    from: roberta
    data: quac
    history: 1
    train: {epochs: 10, batch: 120, learning_rate: 3e-5, warmup: 0, patience: 4}
  # The pipeline as the paper describes it: readers that learn from rewrites.
  coqa-on-qrecc:  {<<: *coqa, rewriter: qrecc}
  coqa-on-canard: {<<: *coqa, rewriter: canard}
  quac-on-qrecc:  {<<: *quac, rewriter: qrecc}
  quac-on-canard: {<<: *quac, rewriter: canard}
  coqa-excord: {<<: *coqa, rewriter: canard, excord: {}, train: &excord {epochs: 2, batch: 12, learning_rate: 3e-5, warmup: 0}}
  quac-excord: {<<: *quac, rewriter: human-or-canard, excord: {}, train: *excord}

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
  human-or-canard: {rewrites: canard, from: canard}
  coqa-qrecc-ppo: &coqa-ppo
    from: qrecc
    method: ppo
    data: coqa
    reward: coqa
    train: &slow {epochs: 6, batch: 16, learning_rate: 1e-7, patience: 3}
    ppo: {updates: 1, beam_rollouts: true, mixer: {tokens: 3, every: 12000}}
  coqa-canard-ppo: {<<: *coqa-ppo, from: canard}
  quac-qrecc-ppo: &quac-ppo {<<: *coqa-ppo, data: quac, reward: quac, train: {<<: *slow, batch: 8}}
  quac-canard-ppo: {<<: *quac-ppo, from: canard}

# A pipeline's reader is trained on the original questions, as in the released
# code, and a tuned one's on rewrites. The paper has one figure for the two.
systems:
  coqa-end-to-end:
    {data: coqa, reader: coqa, published: {f1: 84.5, domains: {children_stories: 84.4, literature: 82.4, mid-high_school: 82.9, news: 86.0, wikipedia: 86.9}}}
  coqa-qrecc-pipeline:
    {data: coqa, reader: coqa, rewriter: qrecc, published: &coqa-qrecc {f1: 82.9, domains: {children_stories: 82.9, literature: 80.9, mid-high_school: 81.5, news: 84.4, wikipedia: 84.8}}}
  coqa-qrecc-tuned:
    {data: coqa, reader: coqa-on-qrecc, rewriter: qrecc, published: *coqa-qrecc }
  coqa-qrecc-ppo:
    {data: coqa, reader: coqa, rewriter: coqa-qrecc-ppo, published: {f1: 84.7, domains: {children_stories: 84.3, literature: 83.1, mid-high_school: 82.7, news: 86.3, wikipedia: 86.8}}}
  coqa-canard-pipeline:
    {data: coqa, reader: coqa, rewriter: canard, published: &coqa-canard {f1: 82.8, domains: {children_stories: 83.4, literature: 80.1, mid-high_school: 80.8, news: 84.4, wikipedia: 85.6}}}
  coqa-canard-tuned:
    {data: coqa, reader: coqa-on-canard, rewriter: canard, published: *coqa-canard }
  coqa-canard-excord:
    {data: coqa, reader: coqa-excord, published: {f1: 83.4, domains: {children_stories: 84.4, literature: 81.2, mid-high_school: 79.8, news: 84.6, wikipedia: 87.0}}}
  coqa-canard-ppo:
    {data: coqa, reader: coqa, rewriter: coqa-canard-ppo, published: {f1: 84.4, domains: {children_stories: 84.1, literature: 82.7, mid-high_school: 82.6, news: 86.0, wikipedia: 86.7}}}
  quac-end-to-end:
    {data: quac, reader: quac, published: {f1: 67.8, heq_q: 63.5, heq_d: 7.9}}
  quac-qrecc-pipeline:
    {data: quac, reader: quac, rewriter: qrecc, published: &quac-qrecc {f1: 66.3, heq_q: 62.0, heq_d: 6.6}}
  quac-qrecc-tuned:
    {data: quac, reader: quac-on-qrecc, rewriter: qrecc, published: *quac-qrecc }
  quac-qrecc-ppo:
    {data: quac, reader: quac, rewriter: quac-qrecc-ppo, published: {f1: 67.6, heq_q: 63.2, heq_d: 7.8}}
  quac-canard-pipeline:
    {data: quac, reader: quac, rewriter: canard, published: &quac-canard {f1: 66.5, heq_q: 62.5, heq_d: 7.4}}
  quac-canard-tuned:
    {data: quac, reader: quac-on-canard, rewriter: canard, published: *quac-canard }
  quac-canard-excord:
    {data: quac, reader: quac-excord, published: {f1: 67.7, heq_q: 64.0, heq_d: 9.3}}
  quac-canard-ppo:
    {data: quac, reader: quac, rewriter: quac-canard-ppo, published: {f1: 67.4, heq_q: 62.7, heq_d: 8.1}}
