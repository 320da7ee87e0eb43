"""Losses for outputs that come with their own variance."""

from torch import Tensor


def gaussian_nll(mean: Tensor, log_variance: Tensor, target: Tensor) -> Tensor:
    """The negative log likelihood, less its constant, over the targets that are not NaN."""
    known = ~target.isnan()
    error = mean - target.nan_to_num()
    terms = (log_variance + error.square() * (-log_variance).exp()) / 2
    return (terms * known).sum() / known.sum().clamp_min(1)
