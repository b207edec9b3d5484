# One epoch of every stage and five systems, from random weights of the real shapes. Its scores mean nothing.
data:
  quac:   {train: quac/train.merged.json, test: quac/val.rebuilt.json}
  canard: {train: canard/train.joinable.json}
readers:
  untouched: {from: models/random/reader}
  base:      {from: untouched, data: quac, history: 1, train: {epochs: 1}}
rewriters:
  supervised: {from: models/random/rewriter, method: supervised, data: canard, train: {epochs: 1}}
  augmented:  {from: supervised, method: best-of, data: quac, reward: base, train: {epochs: 1}}
  ppo:        {from: augmented, method: ppo, data: quac, reward: base}
systems:
  untouched:  {reader: untouched}
  end-to-end: {reader: base}
  pipeline:   {reader: base, rewriter: supervised}
  augmented:  {reader: base, rewriter: augmented}
  rl:         {reader: base, rewriter: ppo}
baseline: end-to-end
