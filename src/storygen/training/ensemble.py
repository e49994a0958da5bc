"""Weights for the heads, fitted on labelled triples."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

# Keeps the fit finite when the triples can be separated perfectly.
_RIDGE = 1e-3


def fit_weights(margins: np.ndarray, labels: np.ndarray, prior: np.ndarray, shrinkage: float = 0.0) -> np.ndarray:
    """Non-negative weights that sum to 1, from the heads' margins shaped (triples, heads), shrunk to `prior`.

    The paper (section 5.3) names L-BFGS-B but no objective. Accuracy has no gradient, so this minimises the mean of
    log(1 + exp(-y w.m)), with y = 1 where the first candidate is closer and -1 elsewhere.
    """
    signed = np.where(labels, 1.0, -1.0)[:, None] * margins / max(float(np.sqrt(np.mean(margins**2))), 1e-12)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = signed @ weights
        loss = np.logaddexp(0, -scores).mean() + _RIDGE * weights @ weights
        return loss, -expit(-scores) @ signed / len(signed) + 2 * _RIDGE * weights

    fitted = minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(prior)).x
    # If no head does better than chance, the fit is all zeros, which would be no model at all.
    fitted = fitted / fitted.sum() if fitted.sum() > 1e-9 else prior
    return (1 - shrinkage) * fitted + shrinkage * prior
