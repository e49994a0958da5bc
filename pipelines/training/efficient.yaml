# The paper's backbone with the objective of local.yaml, for one H100. It has never been run on that backbone.
backbone: Qwen/Qwen3-Embedding-4B
pooling: lasttoken
heads: [theme, course, outcome]

data:
  roles: [anchor, positive]
  min_score: 4
  max_tokens: 768

loss:
  temperature: 0.07
  positives: outside
  queries: all
  # Matters only if negatives are added to the roles.
  near_copies: hard_negative

batch_tuples: 16
epochs: 1
warmup: 0.1
learning_rate: 8.0e-6
head_learning_rate: 1.0e-5

evaluation: {every: 100, choose_by: all_heads, shrinkage: 0.5}
gradient_checkpointing: true
