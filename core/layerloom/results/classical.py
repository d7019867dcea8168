"""The classical baseline: a linear model from scikit-learn, fitted on the same training split."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.results.baselines import Guesser, answering, raw_for_classes, raw_for_values
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.model.calling import Batch
from layerloom.runtime.model.signature import Signature, Terminal
from layerloom.runtime.model.source import Array
from layerloom.training.scorer import Answer

_MOST_FEATURES, _MOST_WORDS = 1024, 4096
_MOST_ROWS, _MOST_VALUES = 20_000, 5_000_000


def classical_answer(probed: ProbedNetwork) -> tuple[str, Answer]:
    """What the model is called, and its answers."""
    signature, rows = probed.signature, epoch_order(probed.dataset.splits.train, 0, 0)
    widest = max(math.prod(each.shape) for each in (*signature.inputs, *signature.outputs))
    words = sum(min(each.vocabulary, _MOST_WORDS) for each in signature.inputs)
    count = min(_MOST_ROWS, max(200, _MOST_VALUES // max(widest, words // 2)))
    batch = probed.session.batch(rows[:count])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitted = [_fit(probed, index, batch) for index in range(len(signature.outputs))]
    part = f", fitted on {count:,} of the training samples" * (count < len(rows))
    return fitted[0][0] + part, answering(probed.session, [guesser for _, guesser in fitted])


def _fit(probed: ProbedNetwork, index: int, batch: Batch) -> tuple[str, Guesser]:
    signature, session = probed.signature, probed.session
    output = signature.outputs[index]
    target = array(batch[output.name])
    if output.classes:
        return _classifier(signature, output, batch, target)
    values = target.reshape(len(target), -1).astype(np.float32)
    predict: Callable[[Batch], Array]
    if signature.reconstructs(output):
        code = probed.structure.code.step.plan.output.size if probed.structure.code else 1
        size = max(1, min(code, len(values) - 1, values.shape[1] // 2, 64))
        # Pixels share one scale, and columns do not.
        scale = np.where(values.std(0) > 0, values.std(0), 1) if len(output.shape) == 1 else 1
        name, model = f"PCA with {size} components", PCA(size, random_state=0).fit(values / scale)

        def predict(batch: Batch) -> Array:
            given = array(batch[output.name].flatten(1).float()) / scale
            return np.asarray(model.inverse_transform(model.transform(given)) * scale)
    else:
        features = _features(signature, batch)
        name, model = "ridge regression", Ridge().fit(features(batch), values)

        def predict(batch: Batch) -> Array:
            return np.asarray(model.predict(features(batch)))

    errors = predict(batch).reshape(values.shape) - values
    deviation = _tensor(errors.std(0), batch).view(output.shape)
    return name, lambda batch: raw_for_values(
        session, output, _tensor(predict(batch), batch).view(-1, *output.shape), deviation
    )


def _classifier(
    signature: Signature, output: Terminal, batch: Batch, target: Array
) -> tuple[str, Guesser]:
    name, features = "logistic regression", _features(signature, batch)
    if output.shape:
        first = signature.inputs[0]
        name += " on the last character" if first.vocabulary else " on each pixel"
        features = lambda batch: _by_position(first, output, batch[first.name])  # noqa: E731
    given, labels = features(batch), target.ravel()
    rows = epoch_order(np.arange(len(labels)), 0, 0)[:_MOST_ROWS]
    known = np.unique(labels[rows])
    model: Any = LogisticRegression().fit(given[rows], labels[rows]) if len(known) > 1 else None

    def guess(batch: Batch) -> Tensor:
        given = features(batch)
        shares = np.zeros((len(given), len(output.classes)))
        shares[:, known] = model.predict_proba(given) if model else 1
        found = _tensor(shares, batch).view(-1, *output.shape, len(output.classes))
        return raw_for_classes(output, found.movedim(-1, 1))

    return name, guess


def _features(signature: Signature, fitted_on: Batch) -> Callable[[Batch], Array]:
    """Each sample as one list of numbers: counts of tokens, and the rest standardised."""
    scalers = [
        None if each.vocabulary else StandardScaler().fit(_flat(signature, each, fitted_on))
        for each in signature.inputs
    ]

    def features(batch: Batch) -> Array:
        parts = (_flat(signature, each, batch) for each in signature.inputs)
        return np.hstack([s.transform(p) if s else p for s, p in zip(scalers, parts, strict=True)])

    return features


def _flat(signature: Signature, terminal: Terminal, batch: Batch) -> Array:
    values, members = batch[terminal.name], batch[signature.arguments[-1]]
    if terminal.vocabulary:
        words, tokens = min(terminal.vocabulary, _MOST_WORDS), values.flatten(1).long()
        values = torch.zeros(len(tokens), words, device=values.device).scatter(1, tokens % words, 1)
    elif len(terminal.shape) == 3 and values[0].numel() > _MOST_FEATURES:
        side = max(1, math.isqrt(_MOST_FEATURES // terminal.shape[0]))
        values = F.adaptive_avg_pool2d(values.float().cpu(), side)
    values = values.flatten(1).float()
    if signature.graph == "nodes":
        values = values[members]
    elif signature.graph:
        values = values.new_zeros(len(batch[signature.outputs[0].name]), values.shape[1]).index_add(
            0, members, values
        )
    return array(values)


def _by_position(given: Terminal, output: Terminal, values: Tensor) -> Array:
    if given.vocabulary:
        return array(F.one_hot(values.flatten().long(), given.vocabulary).float())
    values = F.interpolate(values.float(), output.shape) / 255
    return array(values.movedim(1, -1).flatten(0, -2))


def _tensor(values: Array, like: Batch) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=next(iter(like.values())).device)
