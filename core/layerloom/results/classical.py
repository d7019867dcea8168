"""The simple models that a network should beat, fitted on the same training split."""

import math
import warnings
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.kinds.graph.batching import ROWS
from layerloom.runtime.model.calling import Batch
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.scoring.target import Fitting, Rival
from layerloom.training.session import Session

_MOST_FEATURES, _MOST_WORDS = 1024, 4096
_VALUES_PER_CLASS = 3  # It takes as long as so many inputs.
_MOST_ROWS, _MOST_VALUES = 20_000, 5_000_000


def classical_models(probed: ProbedNetwork) -> dict[str, list[Rival]]:
    """By name, one for each Output. The linear model comes first."""
    session, signature, code = probed.session, probed.signature, probed.structure.code
    rows = epoch_order(probed.dataset.splits.train, 0, 0)
    widest = max(math.prod(each.shape) for each in (*signature.inputs, *signature.outputs))
    widest = max(widest, *(_VALUES_PER_CLASS * len(each.classes) for each in signature.outputs))
    words = sum(min(each.vocabulary, _MOST_WORDS) for each in signature.inputs)
    count = min(_MOST_ROWS, max(200, _MOST_VALUES // max(widest, words // 2)))
    batch, code_size = session.batch(rows[:count]), code.step.plan.output.size if code else 1
    # Each library's threads spin while they wait, which at these sizes is slower than one thread.
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes|Label .* is present in all")
        fitting = Fitting(batch, _features(session, batch), code_size)
        fitting = fitting._replace(has_fingerprints=probed.dataset.kind.has_fingerprints)
        if probed.dataset.kind.samples_are_rows and session.batching.by_rows:
            fitting = fitting._replace(is_table=fitting.features(batch).shape[1] <= _MOST_FEATURES)
        own = [[each.classical(fitting), *each.rivals(fitting)] for each in session.targets]
    part = f", fitted on {count:,} of the training samples" if count < len(rows) else ""
    names = [each.name + (part if each.is_fitted else "") for each in own[0]]
    # An Output with fewer rivals than the first gives its last again.
    return {name: [each[min(n, len(each) - 1)] for each in own] for n, name in enumerate(names)}


def _features(session: Session, fitted_on: Batch) -> Callable[[Batch], Array]:
    """Each sample as one list of numbers: which tokens occur, and the rest standardised."""
    inputs = [each for each in session.batching.signature.inputs if each.layout != "edges"]
    # The classical model stays the same, whichever optional inputs the network reads.
    optional = {each.name for each in session.dataset.schema.fields if each.is_optional}
    inputs = [each for each in inputs if each.field not in optional]
    scalers = [
        None if each.vocabulary else StandardScaler().fit(_flat(session, each, fitted_on))
        for each in inputs
    ]

    def features(batch: Batch) -> Array:
        parts = (_flat(session, each, batch) for each in inputs)
        return np.hstack([s.transform(p) if s else p for s, p in zip(scalers, parts, strict=True)])

    return features


def _flat(session: Session, terminal: Terminal, batch: Batch) -> Array:
    values, kind = batch[terminal.name], session.dataset.kind
    if terminal.layout == "nodes":
        if kind.has_fingerprints:
            return kind.fingerprints(session.dataset, array(batch[ROWS]))
        if terminal.vocabulary:  # A node's own name says nothing of any other.
            return np.zeros((len(batch["index"]), 1))
    if terminal.vocabulary:
        words, tokens = min(terminal.vocabulary, _MOST_WORDS), values.flatten(1).long()
        values = torch.zeros(len(tokens), words, device=values.device).scatter(1, tokens % words, 1)
    elif terminal.holds == "image" and values[0].numel() > _MOST_FEATURES:
        side = max(1, math.isqrt(_MOST_FEATURES // terminal.shape[0]))
        values = F.adaptive_avg_pool2d(values.float().cpu(), side)
    dataset, numbers = session.dataset, array(values.float())
    if field := dataset.schema.find(terminal.field, "input"):
        numbers = dataset.kind.for_linear_model(field, numbers)
    numbers = numbers.reshape(len(numbers), -1)
    return session.batching.per_sample(numbers, batch) if terminal.layout == "nodes" else numbers
