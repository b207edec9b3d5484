# The four perturbations on about 300 texts each of CoQA, QuAC, Amazon and SST-2, and the
# paper's remedy: under an hour on two cores. docs/results.md has the command and its figures.
name: robustness
seed: 1

data:
  coqa:
    train: https://nlp.stanford.edu/data/coqa/coqa-train-v1.0.json
    test: 0.2
    sample: {train: 70, validation: 6, test: 22}
  quac:
    train: https://s3.amazonaws.com/my89public/quac/train_v0.2.json
    test: https://s3.amazonaws.com/my89public/quac/val_v0.2.json
    sample: {train: 100, validation: 10, test: 42}
  amazon: {test: amazon.ft.txt, sample: {test: 300}}
  sst2: {test: sst2.tsv, sample: {test: 300}}

rewriters:
  upc: {perturb: upc}
  slw: {perturb: slw}
  wif: {perturb: wif}
  spp: {perturb: spp, from: google/flan-t5-base}

readers:
  coqa: &reader {from: deepset/tinyroberta-squad2, data: coqa, history: 1, train: {epochs: 1, batch: 8, learning_rate: 5e-5}}
  quac: {<<: *reader, data: quac}
  # The remedy: the same training, on upper-cased questions.
  coqa-hardened: {<<: *reader, rewriter: upc}
  quac-hardened: {<<: *reader, data: quac, rewriter: upc}
  sentiment: {from: distilbert/distilbert-base-uncased-finetuned-sst-2-english}

robustness:
  coqa:   {reader: coqa, data: coqa}
  quac:   {reader: quac, data: quac}
  amazon: {reader: sentiment, data: amazon}
  sst2:   {reader: sentiment, data: sst2}
  coqa-hardened: {reader: coqa-hardened, data: coqa, baseline: coqa}
  quac-hardened: {reader: quac-hardened, data: quac, baseline: quac}
