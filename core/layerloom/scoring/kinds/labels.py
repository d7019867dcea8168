"""Any number of labels for each sample, each one a yes or no of its own."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import ClassVar

import numpy as np

from layerloom.figures.kinds import Figure
from layerloom.project.schema import DataField
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts, distributions
from layerloom.scoring.distributions import Distribution, logits
from layerloom.scoring.metrics import Tally
from layerloom.scoring.target import Batch, Fitting, Metric, Outcome, Rival, Target, Tensor, Tried

_MOST_GROUPS = 100
_EACH_LABEL = replace(
    distributions.BERNOULLI, loss="F.binary_cross_entropy_with_logits({output}, {target})"
)


@dataclass(frozen=True, eq=False)
class Labelled(Outcome):
    """Samples × labels."""

    truth: Array
    chosen: Array
    probabilities: Array | None = None

    @cached_property
    def _is_exact(self) -> Array:
        return np.asarray((self.truth == self.chosen).all(1))

    @cached_property
    def _counted(self) -> Array:
        return np.array([self.truth, self.chosen, self.truth & self.chosen], np.float32)

    def tally(self, weights: Array | None = None) -> Tally:
        each = np.ones(len(self.truth)) if weights is None else weights
        return Tally(*(each.astype(np.float32) @ self._counted).astype(float))

    @property
    def errors(self) -> Array:
        """The number of wrong labels, each counted by how sure it was."""
        doubt = 1 if self.probabilities is None else np.abs(self.truth - self.probabilities)
        return np.asarray(((self.truth != self.chosen) * doubt).sum(1))

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        """As in scikit-learn, a label that is never true and never chosen has an F1 of 0."""
        tally = self.tally(weights)
        return {
            "f1": float(2 * tally.hits.sum() / max(1, tally.true.sum() + tally.chosen.sum())),
            "macro_f1": float(np.nan_to_num(tally.f1).mean()),
            "accuracy": float(np.average(self._is_exact, weights=weights)),
        }

    def hits(self) -> dict[str, int]:
        """A perfect F1 counts as one too, since no resample of it could be any lower."""
        perfect = [name for name, score in self.scores().items() if score == 1]
        return dict.fromkeys(["accuracy", *perfect], int(self._is_exact.sum()))


class Labels(Target[Labelled]):
    metrics: ClassVar = {
        "f1": Metric("F1", is_share=True),
        "macro_f1": Metric("macro F1", is_share=True),
        "accuracy": Metric("accuracy", is_share=True),
    }
    meaning, baseline_name, raw_kind = "each label's probability", "the commonest labels", "labels"

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "labels"

    @staticmethod
    def losses(field: DataField, components: int) -> list[Distribution]:
        return [_EACH_LABEL]

    @staticmethod
    def groups(field: DataField, values: Array) -> dict[str, Array]:
        """A sample goes with its rarest label, which says the most about it."""
        rarest = (values / values.sum(0).clip(1)).argmax(1)
        names, has_any = field.label_names[:_MOST_GROUPS], values.sum(1) > 0
        return {name: has_any & (rarest == n) for n, name in enumerate(names)} | {
            "no label": ~has_any
        }

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        return [truth > 0, self.output.decide(result), *([result] if keep else [])]

    def outcome(self, parts: list[Array]) -> Labelled:
        return Labelled(*parts)

    def constant(self) -> Rival:
        """It chooses as many of the commonest labels as give the best F1 in training.

        Choosing only those that most samples have would often give none, which anything beats.
        """
        shares = self.values[self.training_rows].mean(0, dtype=np.float64)
        levels, counts = (each[::-1] for each in np.unique(shares, return_counts=True))
        best = np.argmax((levels * counts).cumsum() / (counts.cumsum() + shares.sum()))
        threshold = (levels[best] + np.append(levels, 0)[best + 1]) / 2
        return Rival(self.baseline_name, lambda batch: logits(shares[None]), float(threshold))

    def classical(self, fitting: Fitting) -> Rival:
        from sklearn.multiclass import OneVsRestClassifier

        truth = fitting.batch[self.output.name].cpu().numpy()
        name, each = fitting.classifier(truth.shape[1])
        model = OneVsRestClassifier(each).fit(fitting.features(fitting.batch), truth)

        def raw(batch: Batch) -> Array:
            # For a single label, the probability of its absence comes first.
            return logits(model.predict_proba(fitting.features(batch))[:, -truth.shape[1] :])

        return Rival(f"{name} for each label", raw)

    def figures(self, outcome: Labelled) -> dict[str, Figure]:
        return {"classes": charts.per_class(outcome.tally(), self.output.label_names, "label")}

    def columns(self, outcome: Labelled, samples: Array) -> dict[str, list[str]]:
        sides = {"true": outcome.truth, "predicted": outcome.chosen}
        return {side: list(map(self.describe, rows[samples])) for side, rows in sides.items()}

    def describe(self, truth: Array) -> str:
        return ", ".join(compress(self.output.label_names, truth)) or "no label"

    def answer(self, tried: Tried) -> list[Figure]:
        field, names = self.output.field, self.output.label_names
        rows = [[self.describe(each)] for each in self.output.decide(tried.values)]
        if rows[1:]:
            return [charts.listing(field, tried, ["prediction"], rows)]
        return [
            charts.probability_bars(f"{field}: {rows[0][0]}", tried.note, names, tried.values[0])
        ]
