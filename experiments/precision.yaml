# What bf16 costs: run this with --set precision=fp32 and with bf16, and compare the F1.
# Give DoQA's cooking test file as --set data.doqa.test=FILE.
name: precision

data:
  doqa: {test: cooking.json}

readers:
  base: {from: deepset/roberta-base-squad2}

systems:
  end-to-end: {reader: base}
