"""Confidence intervals."""

from math import sqrt


def wilson_interval(hits: int, total: int, z: float = 1.959964) -> tuple[float, float]:
    """Wilson's interval for a share; 95% by default."""
    share, weight = hits / total, z * z / total
    centre = (share + weight / 2) / (1 + weight)
    spread = sqrt(weight * share * (1 - share) + weight * weight / 4) / (1 + weight)
    return max(0.0, centre - spread), min(1.0, centre + spread)
