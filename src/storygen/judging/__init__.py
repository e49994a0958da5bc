"""Questions for a judge outside a run: calibration, annotation, votes and rankings."""
