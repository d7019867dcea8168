"""What a run shows on the canvas."""

from dataclasses import dataclass

from PySide6.QtGui import QImage


@dataclass(frozen=True)
class LiveMark:
    thumbnail: QImage | None = None
    gradient: float | None = None  # from 0 to 1; it tints the wires that leave the node
    badge: str = ""  # a diagnosis in two or three words
    detail: str = ""  # for the tooltip
    caption: str = ""  # beside the thumbnail


NO_MARK = LiveMark()
