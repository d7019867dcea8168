"""Weka's format, through SciPy."""

import io
from pathlib import Path

import numpy as np
from scipy.io import arff

from ....base.errors import UserError
from ....base.files import read_text
from ..reader import TableReader
from ..table import Table
from .typed import cells_of


def read(path: Path, reader: TableReader) -> Table:
    text = read_text(path, "an ARFF file", reader.reading.encoding)
    try:
        rows, _ = arff.loadarff(io.StringIO(text))
    except (OSError, ValueError, NotImplementedError, LookupError, StopIteration) as error:
        raise UserError(f"{path} cannot be read as ARFF: {error}. Save it as CSV.") from error
    columns = {name: np.asarray(rows[name]) for name in rows.dtype.names}
    return Table(path, {name: cells_of(each) for name, each in columns.items()}, reader.reading)
