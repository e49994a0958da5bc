# A small backbone, for a laptop's processor.
# docs/training.md explains the settings, and docs/results.md gives the evidence for them.
backbone: sentence-transformers/all-mpnet-base-v2
# A commit of that backbone: change or remove it with the backbone.
revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
mask_names: true
heads: [theme, course, outcome, whole]
ending: 2
centre: true
focus: true
backbone_dropout: false
trained_layers: 2

data:
  roles: [anchor, positive]
  # The embedded judge's scores are not on an LLM's scale, so every tuple that a run accepted is kept.
  min_score: 1
  sample_retellings: true

loss:
  temperature: 0.07
  positives: outside
  queries: all
  # Keeps the loss sound if negatives are added to the roles.
  near_copies: masked

batch_tuples: 12
batch_plots: 24
learning_rate: 1.5e-4
head_learning_rate: 1.0e-4

evaluation:
  # A few hundred triples are too few to rank checkpoints, or to fit the heads' weights.
  choose_by: last
  shrinkage: 1
  # The aspects' heads serve --aspects well, but each ranks real stories worse than the whole vector does.
  prior_weights: {whole: 9}
  centroid_tuples: 500
save_every: 20
