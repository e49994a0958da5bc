"""Whole jobs on a run directory: generating, estimating, calibrating, spreading over a cluster."""
