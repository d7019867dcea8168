"""Save what a card shows as a picture, a drawing or its numbers."""

import re
from pathlib import Path

from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QToolButton, QWidget

from layerloom.figures.kinds import Chart, Figure, Tiles
from layerloom.figures.layout import Layout
from layerloom.figures.saving import save_figure, suffixes
from layerloom.figures.schematic import Schematic
from layerloom.runtime.base.errors import UserError, explain
from layerloom.runtime.base.files import replacing
from layerloom_gui import theme
from layerloom_gui.choosing import choose_destination, last_folder
from layerloom_gui.dialogs.figure import FigureDialog
from layerloom_gui.overwriting import may_write
from layerloom_gui.widgets import show_error

_SHARPNESS = 2


def suffixes_of(figure: Figure | Schematic | None) -> list[str]:
    if figure is None:
        return []
    return list(dict.fromkeys([*suffixes(figure), ".png"]))


def lay_out_and_save(card: QWidget, figure: Chart | Tiles) -> None:
    dialog = FigureDialog(card, figure)

    def save(suffix: str, layout: Layout) -> None:
        if path := ask_and_save(card, figure, suffix, layout):
            dialog.outcome.setText(f"Saved {path}.")

    dialog.chosen.connect(save)
    dialog.open()


def ask_and_save(
    card: QWidget, figure: Figure | Schematic | None, suffix: str, layout: Layout | None = None
) -> Path | None:
    """The file, if one was written."""
    stem = "-".join(re.findall(r"\w+", card.accessibleName().lower())) or "plot"
    kinds = f"{suffix[1:].upper()} (*{suffix})"
    path = choose_destination(card, "Save the plot", last_folder() / f"{stem}{suffix}", kinds)
    if path and path.suffix.lower() != suffix:
        path = path.with_name(path.name + suffix)
    if not path or not may_write(card, path):
        return None
    try:
        if figure and suffix in suffixes(figure):
            save_figure(figure, path, layout)
        else:
            _save_picture(card, path)
    except (UserError, OSError) as error:
        show_error(card, f"Could not save the plot. {explain(error)}")
        return None
    return path


def _save_picture(card: QWidget, path: Path) -> None:
    image = QImage(card.size() * _SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(_SHARPNESS)
    image.fill(QColor(theme.colours.canvas))
    tools = [each for each in card.findChildren(QToolButton) if each.isVisible()]
    for tool in tools:
        tool.hide()
    card.render(image)
    for tool in tools:
        tool.show()
    with replacing(path) as draft:
        if not image.save(str(draft)):
            raise UserError(f"{path} cannot be written.")
