"""How projects and runs show themselves in a notebook."""

from collections.abc import Iterable

from layerloom.figures.layout import INK
from layerloom.figures.pages import escaped


def card(title: str, sentences: Iterable[str], drawings: Iterable[str]) -> str:
    """On white, as the drawings are, whatever the notebook's theme."""
    return "\n".join(
        [
            f'<div style="color: {INK}; background: white; padding: 12px; overflow: auto">',
            f"<h3>{escaped(title)}</h3>",
            *(f'<p style="white-space: pre-wrap">{escaped(e)}</p>' for e in sentences if e),
            *drawings,
            "</div>",
        ]
    )
