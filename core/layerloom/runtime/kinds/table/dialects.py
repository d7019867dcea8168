"""Text formats that would pass for delimited tables, and be misread: ARFF and libsvm."""

import csv
import io
import re
from pathlib import Path

from ...base.errors import UserError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S+)")
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^,\s]+|(?<=,)(?=\s*,)")
_LIBSVM_ROW = re.compile(r"[-+\d.,eE]+(\s+(\d+|qid):[-+\d.eE]+)+\s*(#.*)?")
_NOT_A_CLOCK = re.compile(r"\s(?!\d\d?:[0-5]\d(\.\d+)?(\s|$))\d+:")
_LINES_TRIED = 50


def arff_as_csv(path: Path, text: str) -> str:
    head, *body = re.split(r"(?im)^[ \t]*@data\b.*", text, maxsplit=1)
    attributes = _ATTRIBUTE.findall(head)
    if not (body and attributes):
        raise UserError(f"{path} lacks the lines @attribute and @data of an ARFF file.")
    is_nested = any(kind.lower() == "relational" for _, kind in attributes)
    if is_nested or re.search(r"(?m)^[ \t]*\{", body[0]):
        raise UserError(f"{path} is sparse or relational ARFF, which is not read. Save it as CSV.")
    rows = [[name for name, _ in attributes]]
    for number, line in enumerate(body[0].split("\n"), head.count("\n") + 1):
        row = [each for each in _VALUE.findall(line) if not each.startswith("%")]
        if row and len(row) != len(attributes):
            raise UserError(
                f"{path}, line {number}: it has {len(row)} values for {len(attributes)} attributes."
            )
        rows += [row] * bool(row)
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows(map(_unquoted, row) for row in rows)
    return table.getvalue()


def refuse_libsvm(path: Path, head: str) -> None:
    lines = [line for line in head.split("\n", _LINES_TRIED)[:_LINES_TRIED] if line.strip()]
    rows = [line for line in lines if _LIBSVM_ROW.fullmatch(line.strip())]
    if len(rows) > len(lines) / 2 and any(map(_NOT_A_CLOCK.search, rows)):
        raise UserError(
            f"{path} is in libsvm format (label index:value ...), which is not read. Save it as "
            "CSV or npz; scikit-learn's load_svmlight_file reads it."
        )


def _unquoted(value: str) -> str:
    if not re.fullmatch(_QUOTED, value):
        return value
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], value[1:-1])
