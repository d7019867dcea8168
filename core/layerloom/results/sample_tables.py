"""Tables of samples with their pictures or values: the worst, or those of a confusion cell."""

import numpy as np

from layerloom.figures.kinds import Picture, Table, format_number
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.inspection.samples import image_of, summary_of
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array
from layerloom.scoring.metrics import Classified, Estimated, Outcome

_MOST_SAMPLES = 50
_MOST_SIDE = 64


def worst(probed: ProbedNetwork, output: Terminal, rows: Array, outcome: Outcome) -> Table:
    errors = outcome.errors
    order = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
    title = "Largest reconstruction errors" if probed.signature.reconstructs(output) else ""
    return samples(probed, output, rows, outcome, order, title or "Worst mistakes")


def samples(
    probed: ProbedNetwork,
    output: Terminal,
    rows: Array,
    outcome: Outcome,
    chosen: Array,
    title: str,
) -> Table:
    """`chosen` counts within `rows`."""
    caption = f"{len(chosen):,} of {len(rows):,} samples" * isinstance(outcome, Classified)
    if len(chosen) > _MOST_SAMPLES:
        caption += "; " * bool(caption) + f"the first {_MOST_SAMPLES}"
    chosen = chosen[:_MOST_SAMPLES]
    shown, names = rows[chosen].tolist(), probed.dataset.sample_names
    columns = {
        "sample": [f"{row + 1:,}" for row in shown],
        **_answers(probed, output, outcome, chosen),
    }
    if any(summaries := [summary_of(probed, row) for row in shown]):
        columns["input"] = summaries
    if names:
        columns["name"] = [names[row] for row in shown]
    cells = list(zip(*columns.values(), strict=True))
    return Table(title, caption, list(columns), cells, _pictures(probed, shown), shown)


def _answers(
    probed: ProbedNetwork, output: Terminal, outcome: Outcome, chosen: Array
) -> dict[str, list[str]]:
    if isinstance(outcome, Classified) and outcome.probabilities is not None:
        sides = {"true": outcome.truth[chosen], "predicted": outcome.chosen[chosen]}
        return {
            side: [
                f"{output.classes[index]} ({share:.1%})"
                for index, share in zip(
                    indices, outcome.probabilities[chosen, indices], strict=True
                )
            ]
            for side, indices in sides.items()
        }
    if not isinstance(outcome, Estimated):
        return {"wrong": [f"{each:.1%}" for each in outcome.errors[chosen]]}
    columns = {"error": list(map(format_number, outcome.errors[chosen]))}
    for name, values in (("actual", outcome.truth), ("predicted", outcome.predicted)):
        if values is not None and not probed.signature.reconstructs(output):
            columns[name] = [
                ", ".join(format_number(v, 4) for v in each[:3]) for each in values[chosen]
            ]
    return columns


def _pictures(probed: ProbedNetwork, rows: list[int]) -> list[Picture]:
    field = next((each.field for each in probed.signature.inputs if len(each.shape) == 3), None)
    if field is None:
        return []
    images = probed.dataset.fields[field]
    every = -(-max(images.shape[2:]) // _MOST_SIDE)
    return [image_of(np.array(images[row, :, ::every, ::every])) for row in rows]
