"""What a run that makes new data is judged by, and what Try shows of it."""

from dataclasses import replace

import numpy as np

from layerloom.figures.kinds import Figure, Passage, Table, Tiles, format_number, image_of
from layerloom.inspection import generated
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.results.prompts import Sampling
from layerloom.results.wording import format_score, metric_label
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.kinds.text.continuing import USUAL_TEMPERATURE
from layerloom.runtime.kinds.text.sampling import text_for
from layerloom.runtime.model.sample_request import Request, check_request, condition_of
from layerloom.runtime.model.sampling import draws_for
from layerloom.runtime.model.scaling import chunks
from layerloom.runtime.model.source import Array
from layerloom.scoring.without_targets import distances
from layerloom.training.objective_scorer import ObjectiveScorer

_PAIRS, _CHECKED = 16, 200
_PICTURES, _ROWS, _CHARACTERS = 30, 20, 300
_COPIED = 0.5  # of how near held-out samples come to the training data


def sample_figures(probed: ProbedNetwork, rows: Array) -> dict[str, Figure]:
    """`rows` are those that the run is scored on."""
    scorer, training = ObjectiveScorer(probed.session), probed.dataset.splits.train
    rows = epoch_order(rows, 0, 0)[: scorer.affordable(True)]
    made = scorer.samples(len(rows))
    nearest, apart = _nearest(scorer, made[:_CHECKED], training)
    sets = {
        "generated": made,
        "training data": scorer.real(epoch_order(training, 0, 0)[: len(rows)]),
    }
    scores = {name: scorer.compared(values, rows) for name, values in sets.items()}
    names = list(scores["generated"])
    cells = [[metric_label(n), *(format_score(n, s[n]) for s in scores.values())] for n in names]
    caption = f"Each against {len(rows):,} held-out samples; training data shows what is possible."
    remark = "Nothing is held out, so copies cannot be told."
    if not np.isin(rows, training).all():
        remark = _on_copies(apart, _nearest(scorer, scorer.real(rows[:_CHECKED]), training)[1])
    return {
        "new-samples": try_sampling(probed, Request(1))[-1],
        "likeness": Table("Likeness to the data", caption, ["", *sets], cells),
        "nearest": _pairs(probed, made[:_PAIRS], scorer.real(nearest[:_PAIRS]), remark),
    }


def sampling_for(probed: ProbedNetwork) -> Sampling:
    condition, is_text = condition_of(probed.signature), not probed.signature.sampler
    classes = condition.classes if condition else []
    suffix = ".txt" if is_text else "" if generated.makes_images(probed) else ".csv"
    return Sampling(classes, USUAL_TEMPERATURE if is_text else 1.0, is_text, suffix)


def try_sampling(probed: ProbedNetwork, request: Request) -> list[Figure]:
    """The first of what `layerloom sample` would write. The request's count is not used."""
    module, signature = probed.module, probed.signature
    check_request(signature, request)
    if not signature.sampler:
        text = text_for(module, signature, replace(request, count=_CHARACTERS))
        return [Passage("Continuation", "", request.prompt, text)]
    caption = "from one code to another" if request.walks else f"seed {request.seed}"
    if generated.makes_images(probed):
        draws = draws_for(module, signature, replace(request, count=_PICTURES))
        return [generated.image_grid(probed, draws, caption)]
    count = _ROWS if request.walks else generated.POINTS
    draws = draws_for(module, signature, replace(request, count=count))
    made, condition = generated.made_from(probed, draws), condition_of(signature)
    first = {condition.field: generated.class_names(probed, draws)[:_ROWS]} if condition else {}
    table = generated.row_table(probed, "New rows", made[:_ROWS], first)
    if not len(probed.dataset.splits.train):  # The run was opened without its data.
        return [table]
    return [table, generated.beside_real(probed, made, caption)]


def _nearest(scorer: ObjectiveScorer, values: Array, rows: Array) -> tuple[Array, Array]:
    """For each sample the nearest of these rows, and how far that is."""
    scaled = scorer.on_one_scale(values)
    parts = (scorer.on_one_scale(each) for each in chunks(scorer.field, rows))
    apart = np.hstack([distances(scaled, each) for each in parts])
    return rows[apart.argmin(1)], apart.min(1)


def _on_copies(made: Array, held_out: Array) -> str:
    ours, usual = float(np.median(made)), float(np.median(held_out))
    verdict = "Many are near copies" if ours < _COPIED * usual else "They are not copies"
    verdict = verdict if usual else "Real samples repeat, so copies cannot be told"
    return (
        f"{verdict}: the median distance is {format_number(ours)}, and {format_number(usual)} for "
        "held-out samples."
    )


def _pairs(probed: ProbedNetwork, made: Array, real: Array, remark: str) -> Figure:
    title = "Each sample beside its nearest training sample"
    values = np.stack([made, real], axis=1).reshape(-1, *made.shape[1:])
    labels = ["generated", "training"] * len(made)
    if generated.makes_images(probed):
        return Tiles(title, remark, list(map(image_of, values.clip(0, 255), labels)), group=2)
    return replace(generated.row_table(probed, title, values, {"": labels}), caption=remark)
