"""Open a table of pairs, or a file with one text to translate on each line."""

from dataclasses import replace
from pathlib import Path

from ...model.encoding import Encoding
from ..table import opening
from ..table.table import Table


def open_source(path: Path, encoding: Encoding, to_predict: bool) -> Table:
    # What is written so far is the model's own work, and is in no file.
    table = opening.open_source(path, replace(encoding, input_count=1), to_predict)
    for column in filter(table.has, encoding.targets.labels if to_predict else ()):
        table.restate(column, is_target=False)
    return table
