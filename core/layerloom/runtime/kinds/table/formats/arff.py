"""Weka's format. SciPy's reader refuses strings and accents; csv knows only one kind of quote."""

import re
from dataclasses import replace
from pathlib import Path

from ....base.errors import UserError
from ....base.files import read_text
from ..cells import Cells
from ..reader import TableReader
from ..spelling import tidy
from ..table import Table

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S+)")
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^,\s]+|(?<=,)(?=\s*,)")
# Weka also splits at spaces, but R and SciPy leave those within a value unquoted.
_SPACED_VALUE = re.compile(rf"{_QUOTED}|%.*|[^,\s][^,%]*|(?<=,)(?=\s*,)")


def read(path: Path, reader: TableReader) -> Table:
    text = read_text(path, "an ARFF file", reader.reading.encoding)
    head, *body = re.split(r"(?im)^[ \t]*@data\b.*", text, maxsplit=1)
    attributes = _ATTRIBUTE.findall(head)
    if not (body and attributes):
        raise UserError(f"{path} lacks the lines @attribute and @data of an ARFF file.")
    is_nested = any(kind.lower() == "relational" for _, kind in attributes)
    if is_nested or re.search(r"(?m)^[ \t]*\{", body[0]):
        raise UserError(f"{path} is sparse or relational ARFF, which is not read. Save it as CSV.")
    rows = []
    for number, line in enumerate(body[0].split("\n"), head.count("\n") + 1):
        for value in (_VALUE, _SPACED_VALUE):
            row = [each for each in value.findall(line) if not each.startswith("%")]
            if len(row) == len(attributes):
                rows.append(row)
                break
        if len(row) not in (0, len(attributes)):
            raise UserError(
                f"{path}, line {number}: it has {len(row)} values for {len(attributes)} attributes."
            )
    columns: dict[str, Cells] = {}
    for index, (quoted, _) in enumerate(attributes):
        name = tidy(_unquoted(quoted))
        cells = Cells.of("" if row[index] == "?" else _unquoted(row[index]) for row in rows)
        columns[f"{name} ({index + 1})" if name in columns else name] = replace(cells, mark=".")
    return Table(path, columns, reader.reading)


def _unquoted(value: str) -> str:
    if value[:1] not in "'\"" or not re.fullmatch(_QUOTED, value):
        return value
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], value[1:-1])
