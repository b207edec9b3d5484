# Table 3 of Ishii et al. 2022: what readers and a sentiment classifier lose to perturbations.
# At full size it needs a GPU. --set scale=0.01 runs it on a hundredth of the data.
# docs/paper.md says how to use other files, and where this departs from the paper.
name: table3
seed: 42

data:
  coqa:
    train: https://nlp.stanford.edu/data/coqa/coqa-train-v1.0.json
    test: https://nlp.stanford.edu/data/coqa/coqa-dev-v1.0.json
  quac:
    train: https://s3.amazonaws.com/my89public/quac/train_v0.2.json
    test: https://s3.amazonaws.com/my89public/quac/val_v0.2.json
  amazon:
    test: https://huggingface.co/datasets/fancyzhx/amazon_polarity/resolve/main/amazon_polarity/test-00000-of-00001.parquet
    sample: {test: 10000}
  yelp:
    test: https://huggingface.co/datasets/fancyzhx/yelp_polarity/resolve/main/plain_text/test-00000-of-00001.parquet
    sample: {test: 10000}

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
  sentiment: {from: distilbert/distilbert-base-uncased-finetuned-sst-2-english}

rewriters:
  upc: {perturb: upc}
  slw: {perturb: slw}
  wif: {perturb: wif}
  spp: {perturb: spp, from: google/flan-t5-base}

robustness:
  amazon: {reader: sentiment, data: amazon, published: {none: 95.8, upc: 95.8, slw: 91.9, wif: 94.3, spp: 94.8}}
  yelp:   {reader: sentiment, data: yelp, published: {none: 98.2, upc: 96.7, slw: 97.0, wif: 97.7, spp: 97.7}}
  coqa:   {reader: coqa, data: coqa, published: {none: 84.5, upc: 74.8, slw: 83.0, wif: 82.6, spp: 78.3}}
  quac:   {reader: quac, data: quac, published: {none: 67.8, upc: 57.4, slw: 66.7, wif: 65.6, spp: 65.5}}
