"""A figure as a file: a drawing, or its numbers."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from layerloom.figures.kinds import Axis, Chart, Figure, Passage, Table, Tiles
from layerloom.figures.layout import Layout
from layerloom.figures.scales import cell_centres, scales, written_date
from layerloom.figures.schematic import Schematic
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import as_text, replacing, writing_csv


def suffixes(figure: Figure | Schematic) -> list[str]:
    return [".csv"] if isinstance(figure, Table | Passage) else [".pdf", ".svg", ".png", ".csv"]


def save_figure(figure: Figure | Schematic, path: Path, layout: Layout | None = None) -> None:
    suffix = path.suffix.lower()
    if suffix not in suffixes(figure):
        raise UserError(f"Give {path} a name that ends in {' or '.join(suffixes(figure))}.")
    if suffix == ".csv" or isinstance(figure, Table | Passage):
        with writing_csv(path) as file:
            csv.writer(file).writerows(map(_cell, row) for row in rows_of(figure))
        return
    from layerloom.figures import drawing, schematic_file

    with replacing(path) as draft:
        if isinstance(figure, Schematic):
            draft.write_bytes(schematic_file.drawn(figure, suffix[1:], layout))
        else:
            draft.write_bytes(drawing.drawn(figure, suffix[1:], layout))


def rows_of(figure: Figure | Schematic) -> Iterator[Sequence[object]]:
    """A header, then the numbers."""
    match figure:
        case Schematic():
            yield from rows_of(figure.numbers)
        case Table():
            yield from (figure.header, *figure.rows)
        case Passage() if figure.spans:
            yield ["text", "tag"]
            yield from ([text, span.label] for text, span in figure.parts() if span)
        case Passage():
            yield from (["given", "generated"], [figure.given, figure.text])
        case Tiles():
            yield ["tile", "label", "row", "column", "channel", "value"]
            for number, picture in enumerate(figure.pictures):
                for place, value in np.ndenumerate(np.atleast_3d(picture.values)):
                    yield [number, picture.label, *place, value]
        case Chart():
            yield from _chart_rows(figure)


def _chart_rows(chart: Chart) -> Iterator[Sequence[object]]:
    heat, extra = chart.heat, [""] if chart.heat else []
    yield ["series", chart.x.label or "x", chart.y.label or "y", *(["value"] if heat else [])]
    for series in chart.series:
        for x, y in zip(series.x, series.y, strict=True):
            yield [series.name, _named(chart.x, x), _named(chart.y, y), *extra]
    for x, label, _ in chart.marks:
        yield [label, x, "", *extra]
    if heat:
        counts = heat.values.shape[1], heat.values.shape[0]
        across, up = (
            cell_centres(s.low, s.high, n) for s, n in zip(scales(chart), counts, strict=True)
        )
        for (row, column, layer), value in np.ndenumerate(np.atleast_3d(heat.values)):
            name = f"{heat.label} {layer}" if heat.values.ndim == 3 else heat.label
            yield [name, _named(chart.x, across[column]), _named(chart.y, up[row]), value]


def _named(axis: Axis, value: Any) -> object:
    if axis.dates:
        return written_date(value)
    return axis.names[round(value)] if axis.names else value


def _cell(value: object) -> object:
    return as_text(value) if isinstance(value, str) else value
