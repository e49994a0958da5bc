# Sections 5.1 and 5.2 of https://aclanthology.org/2026.semeval-1.274/, for one H100.
# Where the paper is silent, we decided:
# - A positive is any story in the batch with the head's option, so to the theme head the course and outcome negatives
#   are positives. Only anchors are queries.
# - Heads have no bias and start as the identity, with dropout before them. A weight w scales a head by its square root.
# - CKA is linear, centred, in fp32, and averaged over pairs of heads. On 16 stories even independent heads score near 1.
#   XCov is half the summed squared cross-covariance, and orthogonality the mean squared cosine between a story's heads.
# - Accuracy has no gradient, so the heads' weights are fitted by L-BFGS-B with a logistic loss on their margins.
# - Gradients are clipped at 1.
backbone: Qwen/Qwen3-Embedding-4B
pooling: lasttoken
heads: [theme, course, outcome]
dropout: 0.1

data:
  roles: [anchor, positive, negative_theme, negative_course, negative_outcome]
  min_score: 4
  max_tokens: 512

sampling:
  # The paper samples by the options of its dev stories. Until --annotations gives them, sampling is uniform.
  annotations: null
  window: 16384
  smoothing: 0.4

loss:
  temperature: 0.2
  positives: inside
  queries: anchors
  near_copies: positive
  head_weights: {theme: 1, course: 1, outcome: 1}

regulariser: {kind: cka, weight: 0.05, start: 920, ramp: 450}

batch_tuples: 4
steps: 4000
# One epoch of the paper's 36,840 tuples, of which its warm-up is a tenth.
schedule_steps: 9210
warmup: 920
learning_rate: 8.0e-6
head_learning_rate: 1.0e-5
weight_decay: 0.01

# That is 801 evaluations; a larger `every` saves much time.
evaluation: {every: 5, choose_by: best_subset, shrinkage: 0}

# bf16 arithmetic wherever the hardware has it, on fp32 weights. With AdamW those take 60 GiB, which leaves no room
# to keep the activations.
precision: auto
gradient_checkpointing: true
