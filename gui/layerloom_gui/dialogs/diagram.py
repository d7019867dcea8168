"""Ask where to save the diagram, and as what."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from layerloom_gui.canvas.scene import Scene
from layerloom_gui.overwriting import may_write


def save_diagram(parent: QWidget, scene: Scene, stem: Path) -> None:
    from layerloom_gui.canvas import picture  # It loads Qt's SVG module.

    suffixes = {text: suffix for suffix, text in picture.KINDS.items()}
    silent = QFileDialog.Option.DontConfirmOverwrite
    chosen, kind = QFileDialog.getSaveFileName(
        parent, "Save the diagram", str(stem), ";;".join(suffixes), options=silent
    )
    if not chosen:
        return
    path = Path(chosen)
    if path.suffix.lower() not in picture.KINDS:
        path = path.with_name(path.name + suffixes.get(kind, ".svg"))
    if may_write(parent, path):
        picture.save_picture(scene, path)
        scene.editor.said.emit(f"Saved {path}")
