"""From five-tuples to a model with one head per aspect."""
