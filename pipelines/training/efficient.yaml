# The paper's backbone with the method of local.yaml, for one H100. It has never been run on that backbone.
backbone: Qwen/Qwen3-Embedding-4B
# The last token has read the ending already, so `ending` stays unset.
pooling: lasttoken
mask_names: true
heads: [theme, course, outcome, whole]
# Four such heads make 8,192 dimensions, the most that Track B takes.
head_dimension: 2048
centre: true
focus: true

data:
  roles: [anchor, positive]
  max_tokens: 768
  sample_retellings: true

loss:
  temperature: 0.07
  positives: outside
  queries: all
  # Keeps the loss sound if negatives are added to the roles.
  near_copies: masked

batch_tuples: 16
batch_plots: 24
learning_rate: 8.0e-6
head_learning_rate: 1.0e-5

evaluation: {choose_by: last, prior_weights: {whole: 9}, shrinkage: 0.75, centroid_tuples: 5000}
gradient_checkpointing: true
