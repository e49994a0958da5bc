"""Measuring a dataset: what it holds, what was dropped, and what a model could cheat by."""
