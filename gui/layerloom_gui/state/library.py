"""The user's library of blocks."""

from collections.abc import Mapping

from PySide6.QtCore import QObject, Signal

from layerloom.project.graph import Block
from layerloom.runtime.base.errors import UserError, explain
from layerloom.storage import library


class Library(QObject):
    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.blocks: dict[str, Block] = {}

    def reload(self) -> None:
        """Another window may have changed it."""
        try:
            blocks = library.read_library()
        except (UserError, OSError) as error:
            self.failed.emit(explain(error))
        else:
            if blocks != self.blocks:
                self.blocks = blocks
                self.changed.emit()

    def keep(self, blocks: Mapping[str, Block], name: str) -> None:
        library.keep_block(blocks, name)
        self.reload()

    def forget(self, name: str) -> None:
        library.forget_block(name)
        self.reload()
