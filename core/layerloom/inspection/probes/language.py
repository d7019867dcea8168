"""What a translator writes and where it looks meanwhile, and the tags that a tagger gives."""

from typing import Any

import numpy as np
from torch import nn

from layerloom.figures.kinds import Axis, Chart, Passage, Picture
from layerloom.inspection.probed_network import ProbedNetwork, array
from layerloom.inspection.samples import tokens_of
from layerloom.inspection.structure import ALIGNING
from layerloom.runtime.kinds.translation.decoding import END, search, with_written
from layerloom.scoring.kinds.tags import Tags
from layerloom.scoring.kinds.translation import Translation
from layerloom.training.monitor import Watch

_SENTENCES = 6


def alignment(probed: ProbedNetwork, watch: Watch) -> Chart:
    target, signature, row = probed.session.targets[0], probed.signature, probed.row(watch.sample)
    assert isinstance(target, Translation)
    place = probed.selected(watch.node, probed.structure.of_kind(*ALIGNING)[::-1])
    inputs = list(map(array, probed.inputs([row])))
    tokens = search(signature, target.predict, inputs, beam=1)[0][0, 0]
    tokens = tokens[: np.count_nonzero(tokens != END) + 1]
    modules = probed.submodule(place).modules()
    layer: Any = next(
        e for e in modules if isinstance(e, nn.MultiheadAttention) or hasattr(e, "align")
    )
    calls = []
    with layer.register_forward_pre_hook(lambda *call: calls.append(call), with_kwargs=True):
        target.predict(with_written(signature, inputs, tokens[None, :-1]))
    _, arguments, options = calls[0]
    if hasattr(layer, "align"):
        weights = array(layer.align(*arguments).exp()[0])
    else:
        weights = array(layer(*arguments, **options | {"need_weights": True})[1][0])
    written = [target.output.classes[each].strip() or "␣" for each in tokens]
    read = [each.strip() or "␣" for each in tokens_of(probed, row)]
    x, y = (
        names if len(names) == count else [str(n + 1) for n in range(count)]
        for names, count in ((read, weights.shape[1]), (written, len(weights)))
    )
    return Chart(
        f"Alignment in {place.name}",
        f"where it looks as it writes · true: {target.describe(target.values[row])}",
        Axis("read", names=tuple(x)),
        Axis("written", names=tuple(y)),
        heat=Picture(weights, limits=(0, 1), label="attention"),
    )


def tags(probed: ProbedNetwork, watch: Watch) -> Passage:
    target = probed.session.targets[0]
    assert isinstance(target, Tags)
    rows = probed.rows(watch.sample, _SENTENCES)
    inputs = probed.inputs(rows)
    chosen, truth = array(probed.predict(inputs)[0]).argmax(1), target.values[rows]
    lines = [
        (target.words(tokens, true), found[true >= 0])
        for tokens, true, found in zip(array(inputs[0]), truth, chosen, strict=True)
    ]
    words, right = np.count_nonzero(truth >= 0), np.count_nonzero(chosen == truth)
    caption = (
        f"{probed.describe(watch.sample)} and others, with {words - right} of {words} words wrong"
    )
    return target.scheme.passage("Predicted tags", caption, lines)
