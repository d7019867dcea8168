"""Figures as parts of an HTML page that stands alone. All text is escaped here."""

import base64
import io
from html import escape

import numpy as np
from PIL import Image

from layerloom.figures.drawing import drawn
from layerloom.figures.kinds import Chart, Figure, Passage, Table, Tiles
from layerloom.figures.layout import Layout, printable
from layerloom.figures.pixels import CLASS_COLOURS, paint
from layerloom.runtime.model.source import Array


def to_html(figure: Figure) -> str:
    if isinstance(figure, Chart | Tiles):
        return f"<figure>{inline(drawn(figure, 'svg', Layout(dpi=150)), figure.title)}</figure>"
    head = f"<h3>{escaped(figure.title)}</h3>" if figure.title else ""
    head += f"<p>{escaped(figure.caption)}</p>" if figure.caption else ""
    if isinstance(figure, Passage):
        return f"<figure>{head}<pre>{_marked(figure)}</pre></figure>"
    return f"<figure>{head}{_table(figure)}</figure>"


def _marked(passage: Passage) -> str:
    marked = escaped(passage.given)
    for text, span in passage.parts():
        if span:
            style = f"background: {CLASS_COLOURS[span.colour % len(CLASS_COLOURS)]}66"
            marked += (
                f'<mark style="{style}">{escaped(text)} <small>{escaped(span.label)}</small></mark>'
            )
        else:
            marked += escaped(text)
    return marked


def inline(svg: bytes, title: str) -> str:
    """Without the declarations that begin a file, and with a title for screen readers."""
    start, rest = svg[svg.index(b"<svg") :].decode().split(">", 1)
    return f'{start} role="img"><title>{escaped(title)}</title>{rest}'


def escaped(words: str) -> str:
    return escape(printable(words))


def _table(table: Table) -> str:
    header = ["", *table.header] if table.pictures else list(table.header)
    lines = ["".join(f"<th>{escaped(cell)}</th>" for cell in header)] if any(header) else []
    for index, row in enumerate(table.rows):
        cells = list(map(escaped, row))
        if table.pictures:
            cells.insert(0, f'<img alt="" src="{_embedded(paint(table.pictures[index]))}">')
        lines.append("".join(f"<td>{cell}</td>" for cell in cells))
    return "<table>" + "\n".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _embedded(pixels: Array) -> str:
    stream = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels)).save(stream, "PNG")
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()
