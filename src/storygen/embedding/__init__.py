"""Story vectors: heads, encoding, evaluation and search."""
