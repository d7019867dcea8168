"""Whether the network beats the simple models, by a paired comparison. No torch."""

from collections.abc import Mapping
from dataclasses import dataclass

from layerloom.runs.history import Scores, finite_or_none, leading_metric
from layerloom.scoring.evaluation import Evaluation, middle_of, resamples
from layerloom.scoring.kinds import metric_named
from layerloom.scoring.target import Outcome

Stored = dict[str, float | None]


@dataclass(frozen=True)
class Comparison:
    scores: dict[str, Stored]  # of each rival by name: the baseline, the classical one, any others
    metric: str
    strongest: str
    lead: float  # the network's over the strongest; below zero, it is worse
    interval: tuple[float, float] | None  # of the lead

    @property
    def verdict(self) -> str:
        """Better, worse or unclear."""
        low, high = self.interval or (0, 0)
        return "better" if low > 0 else "worse" if high < 0 else "unclear"

    @property
    def classical(self) -> str:
        return [*self.scores, "none"][1]


def compare(ours: Evaluation, rivals: Mapping[str, Evaluation]) -> Comparison:
    """Each resample counts the same samples for both, so that luck in the split cancels."""
    metric = leading_metric(list(ours.scores()))
    sign = 1 if metric_named(metric).is_higher_better else -1
    scores = {name: rival_scores(each) for name, each in rivals.items()}
    known = {name: score for name, each in scores.items() if (score := each[metric]) is not None}
    strongest = max(known, key=lambda name: sign * known[name], default=next(iter(rivals)))
    first, second = (_first_outcome(each) for each in (ours, rivals[strongest]))
    leads = [
        sign * (first.leading(weights) - second.leading(weights))
        for weights in (None, *resamples(ours))
    ]
    return Comparison(scores, metric, strongest, leads[0], middle_of(leads[1:]))


def rival_scores(evaluation: Evaluation) -> Stored:
    return finite_or_none(without_coverage(evaluation.scores()))


def without_coverage(scores: Scores) -> Scores:
    """The intervals are the network's, so their coverage says nothing of a rival."""
    return {name: each for name, each in scores.items() if name.rpartition(".")[2] != "coverage"}


def _first_outcome(evaluation: Evaluation) -> Outcome:
    first: Outcome = next(iter(evaluation.outcomes.values()))
    return first
