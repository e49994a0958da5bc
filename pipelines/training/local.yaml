# A small backbone, for a few hundred tuples on a laptop's processor. docs/training.md explains every setting.
backbone: sentence-transformers/all-mpnet-base-v2
pooling: auto
heads: [theme, course, outcome]
dropout: 0
backbone_dropout: false

data:
  # The negatives repeat the anchor's wording, and as positives of the other heads they teach a model to match words.
  roles: [anchor, positive]
  # The embedded judge's scores are not on an LLM's scale, so every tuple that a run accepted is kept.
  min_score: 1
  max_tokens: 512

loss:
  temperature: 0.07
  positives: outside
  queries: all
  # Matters only if negatives are added to the roles.
  near_copies: hard_negative

batch_tuples: 12
epochs: 2
warmup: 0.1
learning_rate: 3.0e-5
head_learning_rate: 3.0e-5

# A few hundred triples are too few to choose among seven subsets of heads, or to trust fitted weights fully.
evaluation: {every: 20, choose_by: all_heads, shrinkage: 0.5, centroid_tuples: 500}
save_every: 10
# Keeping the activations would be faster, but takes this job to about 8 GB.
gradient_checkpointing: true
