"""Save what one node gives for a file or folder, such as embeddings."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from layerloom.runs.folder import Run
from layerloom_gui.dialogs.predict import InputDialog


class NodeValuesDialog(InputDialog):
    def __init__(self, parent: QWidget, runs: list[Run], node: str, stem: Path) -> None:
        """`node` is its name, after those of the blocks that it is in."""
        super().__init__(parent, "Save values", runs)
        self.setWindowTitle(f"Save the values of {node}")
        self._node = node
        self.add_destination(stem.with_name(f"{stem.name}-values.csv"))

    def arguments(self, out: Path) -> list[str] | None:
        if (source := self.source()) is None:
            return None
        return [
            "embed",
            self.model.currentData(),
            str(source),
            f"--node={self._node}",
            f"--out={out}",
        ]
