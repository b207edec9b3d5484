# Every stage on samples of QuAC and CANARD: under half an hour on two cores.
name: quac-small
seed: 1

data:
  quac:
    train: https://s3.amazonaws.com/my89public/quac/train_v0.2.json
    test: https://s3.amazonaws.com/my89public/quac/val_v0.2.json
    reward: 0.2
    sample: {train: 130, validation: 30, test: 50}
  # The same split. Candidates are drawn for validation questions too, so this has fewer.
  rewards:
    train: https://s3.amazonaws.com/my89public/quac/train_v0.2.json
    reward: 0.2
    sample: {reward: 16, validation: 4}
  canard:
    train: https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip
    test: https://obj.umiacs.umd.edu/elgohary/CANARD_Release.zip#CANARD_Release/dev.json
    sample: {train: 180, validation: 10, test: 60}

readers:
  untouched: {from: deepset/tinyroberta-squad2}
  base:
    from: untouched
    data: quac
    history: 1
    train: {epochs: 1, batch: 8, learning_rate: 5e-5}

rewriters:
  supervised: {from: distilbert/distilgpt2, method: supervised, data: canard, train: {epochs: 1}}
  augmented: {from: supervised, method: best-of, data: rewards, reward: base, candidates: 6, train: {epochs: 1}}
  ppo: {from: augmented, method: ppo, data: rewards, reward: base, train: {epochs: 2}}

systems:
  untouched:  {reader: untouched}
  end-to-end: {reader: base}
  pipeline:   {reader: base, rewriter: supervised}
  augmented:  {reader: base, rewriter: augmented}
  rl:         {reader: base, rewriter: ppo}
baseline: end-to-end
