"""Five-tuples as files: the schema, the shards, and the one reader."""
