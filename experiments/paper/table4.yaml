# Table 4 of Ishii et al. 2022: readers trained on original or human-rewritten questions, tested on both.
# At full size it needs a GPU. --set scale=0.01 runs it on a hundredth of the data.
# docs/paper.md says how to use other files, and where this departs from the paper.
name: table4
seed: 42

data:
  quac:
    train: https://s3.amazonaws.com/my89public/quac/train_v0.2.json
    test: https://s3.amazonaws.com/my89public/quac/val_v0.2.json
  canard:
    train: https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip
    validation: https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip
    test: https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip
  joined: {from: quac, within: canard}

readers:
  roberta: {from: FacebookAI/roberta-base}
  quac: &quac
    from: roberta
    data: quac
    history: 1
    train: {epochs: 10, batch: 120, learning_rate: 3e-5, warmup: 0, patience: 4}
  canard: {<<: *quac, data: joined, rewriter: human}

rewriters:
  human: {rewrites: canard}

systems:
  quac-original:   {data: joined, reader: quac, published: {f1: 67.7, em: 51.5}}
  quac-human:      {data: joined, reader: quac, rewriter: human, published: {f1: 65.1, em: 49.9}}
  canard-original: {data: joined, reader: canard, published: {f1: 62.9, em: 46.8}}
  canard-human:    {data: joined, reader: canard, rewriter: human, published: {f1: 63.3, em: 46.9}}
baseline: quac-original
