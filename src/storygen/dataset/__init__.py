"""Five-tuples as files: shards, readers, audits and the Hub."""
