"""Open a table as a model's training data was opened."""

from pathlib import Path

from ...base.files import read_text
from ...model.encoding import Encoding
from .cells import Cells
from .encoders import ColumnsEncoder
from .reader import TableReader
from .spelling import name_key
from .table import FILE, Table


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Table:
    reading, (first, *others) = encoding.reading, encoding.inputs
    is_plain = to_predict and path.is_file() and path.suffix.lower() in ("", ".txt", ".text")
    if is_plain and first.holds == "text" and not others:
        lines = read_text(path, "text", reading.encoding).removesuffix("\n").split("\n")
        (name,) = first.column_names()
        if not _is_table(lines, name, encoding):
            table = Table(path, {name: Cells.of(lines)}, reading)
            if lines[1:] and reading.files.get("documents"):
                table.notes.append("Each line is a text. To take the file as one, give its folder.")
            return table
    reader, needed = TableReader(reading), [n for e in encoding.inputs for n in e.column_names()]
    reader.inputs_to_predict = needed if to_predict else None
    if path.is_file() and any(name in reading.files.get("paths", ()) for name in needed):
        table = reader.format("many_files", path).read_each(path.parent, [path.name], reader)
    else:
        table = reader.read(path)
    with_inputs(table, encoding, to_predict)
    if FILE in table.added:
        table.keys["file"] = table.cells(FILE).written.texts()
    elif encoding.identifier and table.has(encoding.identifier):
        table.keys["id"] = table.cells(encoding.identifier).written.texts()
    return table


def with_inputs(table: Table, encoding: Encoding, to_predict: bool) -> Table:
    table.require([name for each in encoding.inputs for name in each.column_names()])
    for each in encoding.inputs if to_predict else ():
        table.notes += each.remarks(table) if isinstance(each, ColumnsEncoder) else []
    return table


def _is_table(lines: list[str], column: str, encoding: Encoding) -> bool:
    """Whether it is laid out like the training table, and is not one text to a line."""
    names = lines[0].split(delimiter := encoding.reading.delimiter or "\t")
    counts = {line.count(delimiter) + 1 for line in lines if line}
    is_alike = delimiter == "\t" and column.startswith("column ") and min(counts, default=0) > 1
    return is_alike or (len(names) > 1 and name_key(column) in map(name_key, names))
