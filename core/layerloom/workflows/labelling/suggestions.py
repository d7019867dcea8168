"""What frozen features suggest for each image: a ridge regression on the labels of the others."""

from typing import NamedTuple

import numpy as np

from layerloom.runtime.model.source import Array

_PENALTIES = (0.1, 0.3, 1, 3)
_MOST_FITTED = 8000  # labels, so that a refresh takes well under a second


class Suggestions(NamedTuple):
    """A value for each image. No image's own label has a say in its suggestion."""

    classes: Array
    lead: Array  # of the suggested class over the next one; near 0 is uncertain
    doubt: Array  # the lead of the best other class over the image's label; NaN without a label

    def suspects(self) -> Array:
        """The images whose label is not the suggested one, the likeliest to be wrong first."""
        return np.argsort(-self.doubt, kind="stable")[: np.count_nonzero(self.doubt > 0)]

    def uncertain(self, rows: Array) -> Array:
        return np.asarray(rows[np.argsort(self.lead[rows], kind="stable")])


def normalised(features: Array) -> Array:
    """Of length 1 about their mean, with a constant that stands for the intercept."""
    centred = features - features.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    return np.pad(centred, [(0, 0), (0, 1)], constant_values=0.5)


def suggest(features: Array, codes: Array) -> Suggestions | None:
    """`features` are normalised, and a code of -1 is no label. None until two classes have one."""
    labelled = np.flatnonzero(codes >= 0)
    if len(present := np.unique(codes[labelled])) < 2:
        return None
    fitted = np.random.default_rng(0).permutation(labelled)[:_MOST_FITTED]
    given, wanted = features[fitted], (codes[fitted, None] == present).astype(np.float32)
    strengths, directions = np.linalg.eigh(given.T @ given)
    turned = given @ directions

    def fit(penalty: float) -> tuple[Array, Array]:
        """The weights, and each fitted image's scores had it been left out, in closed form."""
        shrunk = turned / (strengths + penalty)
        weights, leverage = shrunk.T @ wanted, (shrunk * turned).sum(axis=1, keepdims=True)
        return directions @ weights, wanted - (wanted - turned @ weights) / (1 - leverage)

    weights, left_out = min(map(fit, _PENALTIES), key=lambda e: np.square(e[1] - wanted).sum())
    scores = features @ weights
    scores[fitted] = left_out
    second, best = np.sort(scores, axis=1)[:, -2:].T
    own = np.full(len(codes), np.nan)
    own[labelled] = scores[labelled, np.searchsorted(present, codes[labelled])]
    doubt = np.where(own == best, second, best) - own
    return Suggestions(present[scores.argmax(axis=1)], best - second, doubt)
