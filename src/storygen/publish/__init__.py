"""Other cuts of a dataset, and the Hub."""
