"""Learning-rate schedules, as the share of the recipe's rate to use at each step."""

import math

_WARM_UP = 0.25
_START = 0.04


def rate_share(schedule: str, step: int, steps: int) -> float:
    progress = step / steps
    if schedule == "constant":
        return 1.0
    if schedule == "cosine":
        return _fall(progress)
    if progress < _WARM_UP:
        return 1 - (1 - _START) * _fall(progress / _WARM_UP)
    return _fall((progress - _WARM_UP) / (1 - _WARM_UP))


def _fall(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2
