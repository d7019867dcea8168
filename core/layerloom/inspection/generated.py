"""Figures of what a generator makes, for the live views and for Try."""

import numpy as np

from layerloom.figures.kinds import MUTED, Axis, Chart, Table, Tiles, image_of, scatter
from layerloom.figures.scales import padded
from layerloom.inspection.probed_network import ProbedNetwork
from layerloom.runtime.fit.splits import epoch_order
from layerloom.runtime.kinds.table.encoders import ColumnsEncoder
from layerloom.runtime.kinds.table.sampling import cells_of
from layerloom.runtime.model.encoding import Encoder
from layerloom.runtime.model.sample_request import condition_of
from layerloom.runtime.model.sampling import Draws, generated
from layerloom.runtime.model.source import Array

POINTS, COLUMNS = 400, 10
_MOST_COLUMNS = 40


def encoder_of(probed: ProbedNetwork) -> Encoder:
    assert probed.signature.sampler
    return probed.dataset.encoding.fields[probed.signature.sampler["field"]]


def makes_images(probed: ProbedNetwork) -> bool:
    return encoder_of(probed).draws


def made_from(probed: ProbedNetwork, draws: Draws) -> Array:
    return np.concatenate(list(generated(probed.module, probed.signature, draws)))


def class_names(probed: ProbedNetwork, draws: Draws) -> list[str]:
    """Each is empty unless the samples are made by class."""
    if (condition := condition_of(probed.signature)) and draws.classes is not None:
        return [condition.classes[each] for each in draws.classes]
    return [""] * len(draws)


def image_grid(probed: ProbedNetwork, draws: Draws, caption: str) -> Tiles:
    pictures = map(image_of, made_from(probed, draws).clip(0, 255), class_names(probed, draws))
    return Tiles("Samples", caption, list(pictures), columns=COLUMNS)


def row_table(
    probed: ProbedNetwork, title: str, values: Array, first: dict[str, list[str]]
) -> Table:
    """As `sample` would write them, after the columns `first`."""
    encoder = encoder_of(probed)
    assert isinstance(encoder, ColumnsEncoder)
    cells = cells_of(probed.dataset.encoding, encoder, values)
    header = [*first, *list(cells)[:_MOST_COLUMNS]]
    rows = zip(*first.values(), *list(cells.values())[:_MOST_COLUMNS], strict=True)
    return Table(title, "", header, list(rows))


def real_points(probed: ProbedNetwork) -> Array:
    assert probed.signature.sampler
    rows = epoch_order(probed.dataset.splits.train, 0, 0)[:POINTS]
    return np.asarray(probed.dataset.fields[probed.signature.sampler["field"]][rows])


def beside_real(probed: ProbedNetwork, made: Array, caption: str = "") -> Chart:
    """In the first two features that are numbers. A lone one is spread out by rank."""
    encoder, real = encoder_of(probed), real_points(probed)
    is_flag = np.zeros(real.shape[1], bool)
    is_flag[encoder.one_hot()] = True
    shown, names = np.argsort(is_flag, kind="stable")[:2], encoder.feature_names()
    real, made, labels = real[:, shown], made[:, shown], [names[each] for each in shown]
    if len(shown) == 1:
        real, made = (np.c_[np.sort(e[:, 0]), np.linspace(0, 1, len(e))] for e in (real, made))
        labels.append("share below")
    x, y = (Axis(n, limits=padded(each)) for n, each in zip(labels, real.T, strict=True))
    series = [scatter("real", real, MUTED), scatter("generated", made, 1)]
    return Chart("Samples", caption, x, y, series)
