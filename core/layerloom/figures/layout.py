"""The size and the words of a saved figure."""

import textwrap
from dataclasses import dataclass, replace

from layerloom.figures.kinds import Chart, Tiles
from layerloom.runtime.base.errors import UserError

INK, MUTED_INK, RULE = "#1d212a", "#5e6677", "#cdd2dc"
LIMITS = {"width": (30, 500), "height": (30, 500), "dpi": (50, 1200), "font_size": (4, 24)}
_MOST_PIXELS = 100_000_000
_LETTER, _LINE = 0.2, 0.6  # millimetres for each point of the font's size


@dataclass(frozen=True)
class Layout:
    """The words that are None stay as the figure has them."""

    width: float = 125  # millimetres
    height: float = 85
    dpi: float = 300
    font_size: float = 8  # points
    title: str | None = None
    caption: str | None = None
    x_label: str | None = None
    y_label: str | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise UserError(f"A figure's {name.replace('_', ' ')} is from {low} to {high}.")
        if self.width * self.height * (self.dpi / 25.4) ** 2 > _MOST_PIXELS:
            raise UserError("That would be over 100 million pixels. Lower the size or the dpi.")

    @property
    def letters(self) -> int:
        """About how many fit side by side."""
        return round(self.width / (_LETTER * self.font_size))

    @property
    def lines(self) -> int:
        return round(self.height / (_LINE * self.font_size))

    def wrapped(self, caption: str) -> str:
        return textwrap.fill(printable(caption), max(10, self.letters - 6))

    def applied_to(self, figure: Chart | Tiles) -> Chart | Tiles:
        title, caption = _either(self.title, figure.title), _either(self.caption, figure.caption)
        if isinstance(figure, Tiles):
            return replace(figure, title=title, caption=caption)
        x = replace(figure.x, label=_either(self.x_label, figure.x.label))
        y = replace(figure.y, label=_either(self.y_label, figure.y.label))
        return replace(figure, title=title, caption=caption, x=x, y=y)


def printable(words: str) -> str:
    """XML cannot hold control characters at all."""
    return "".join(c if c >= " " or c == "\n" else " " if c == "\t" else "\ufffd" for c in words)


def _either(chosen: str | None, own: str) -> str:
    return own if chosen is None else chosen
