# A small backbone, for a few hundred tuples on a laptop's processor.
# docs/training.md explains every setting, and docs/results.md gives the evidence for them.
backbone: sentence-transformers/sentence-t5-base
pooling: mean
mask_names: true
heads: [theme, course, outcome, whole]
ending: 2
centre: true
focus: true
backbone_dropout: false
trained_layers: 4
# Fully trained weights tell the options apart better, but rank real stories worse.
update_share: 0.3

data:
  roles: [anchor, positive]
  # The embedded judge's scores are not on an LLM's scale, so every tuple that a run accepted is kept.
  min_score: 1
  max_tokens: 512

loss:
  temperature: 0.07
  positives: outside
  queries: all
  # Matters only if negatives are added to the roles.
  near_copies: masked

batch_tuples: 12
epochs: 1
warmup: 0.1
# T5's weights are large. For a BERT-like backbone, take 3.0e-5.
learning_rate: 2.0e-4
head_learning_rate: 1.0e-4

evaluation:
  every: 100
  # A few hundred triples are too few to rank checkpoints, or to fit the heads' weights.
  choose_by: last
  shrinkage: 1
  # The aspects' heads serve --aspects well, but each ranks real stories worse than the whole vector does.
  prior_weights: {whole: 9}
  centroid_tuples: 500
save_every: 10
