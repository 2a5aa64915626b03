"""Sharing rollouts among learners by an upper confidence bound, as in CERL."""

import torch
from torch import Tensor


def ucb_shares(values: Tensor, counts: Tensor, coefficient: float) -> Tensor:
    """(learners,) chances in proportion to v̂ + c √(ln Σn / n).

    v̂ is the learners' values, shifted to a minimum of zero and scaled to sum to one; equal
    values give zeros. A learner not yet tried counts as the weakest, tried once.
    """
    tried = counts > 0
    lead = torch.where(tried, values - values[tried].min(), 0) if tried.any() else counts * 0.0
    bonus = (counts.sum().clamp(min=1).log() / counts.clamp(min=1)).sqrt()
    scores = lead / lead.sum().clamp(min=1e-30) + coefficient * bonus
    return scores / scores.sum() if scores.any() else torch.full_like(scores, 1 / len(scores))


def allocate(shares: Tensor, counts: Tensor, rollouts: int, chance: torch.Generator) -> Tensor:
    """(rollouts,) learners: first those never tried, then draws by their shares."""
    drawn = torch.multinomial(shares, rollouts, replacement=True, generator=chance)
    return torch.cat([(counts == 0).nonzero()[:, 0], drawn])[:rollouts]


def credit(values: Tensor, counts: Tensor, learner: int, result: float, rate: float) -> None:
    """Fold a rollout's return into its learner's moving average, in place. The first sets it."""
    values[learner] += (rate if counts[learner] else 1.0) * (result - values[learner])
    counts[learner] += 1
