"""Open images with their boxes, or new images alone."""

from collections.abc import Sequence
from pathlib import Path

from ...base.errors import UserError
from ...base.folders import list_files
from ...model.encoding import Encoding
from ...model.reading import Reading
from ...model.source import Labels
from ..image import opening
from ..image.sources import ImageFiles, ImageSource
from ..table.cells import Cells
from ..table.joining import PARTS
from ..table.paths import FileRules
from ..table.table import FILE, Table
from .annotations import READERS, Annotations
from .parts import stated_parts


class BoxedImages(ImageFiles):
    def __init__(
        self, root: Path, names: Sequence[str], annotations: Annotations, reading: Reading
    ) -> None:
        """`names` are all the files. Each annotated image is a sample."""
        files = sorted(annotations.boxes)
        columns = {FILE: Cells(Labels.of(files))}
        self.stated = stated_parts(root, names, annotations)
        if parts := self.stated.of_images:
            columns["split"] = Cells(Labels.of(PARTS[parts[each]] for each in files))
        super().__init__(Table(root, {}, reading, columns), root, {"": files}, None)
        self.annotations, self.keys["file"] = annotations, files


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> ImageSource:
    if to_predict:
        return opening.open_source(path, encoding, to_predict)
    names, layout = list_files(path), encoding.reading.files["boxes"]
    chosen = encoding.reading.files.get("chosen", [])
    if not (annotations := READERS[layout](path, names, chosen)).boxes:
        raise UserError(f"{path} has no images with {layout.upper()} boxes, as training had.")
    source = BoxedImages(path, names, annotations, encoding.reading)
    source.add_columns(FileRules.of(encoding.reading), to_predict=False)
    return source
