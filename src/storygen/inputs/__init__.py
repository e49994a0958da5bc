"""Users' files in: bytes to text, tables, stories and triples."""
