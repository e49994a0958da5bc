"""Models that run in this process: a causal model writes, an entailment model judges."""
