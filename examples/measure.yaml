# The flags of `unrot measure` as a config. From the checkout's root:
#   unrot run examples/measure.yaml
model: fake:effective=2k
docs: examples/docs
questions: examples/questions.csv
lengths: [300, 1k, 2k]
samples: 10
strategies:
  - type: retrieve
    budget: 300
out: unrot-runs/from-yaml
