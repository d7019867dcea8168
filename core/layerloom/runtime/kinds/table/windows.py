"""Sources whose samples are stretches of a table's rows."""

from collections.abc import Sequence

from ...model.source import Array, Dates, Labels, Numbers, Source
from .table import Table


class Windows(Source):
    """A window's value in a column is that of one of its rows, which `anchors` gives."""

    def __init__(self, table: Table, anchors: Array) -> None:
        super().__init__(table.path, len(anchors))
        self.table, self.notes, self.anchors = table, table.notes, anchors

    def require(self, columns: Sequence[str]) -> None:
        self.table.require(columns)

    def labels(self, column: str) -> Labels:
        return self.table.labels(column).take(self.anchors)

    def numbers(self, column: str) -> Numbers:
        return self.table.numbers(column).take(self.anchors)

    def dates(self, column: str) -> Dates:
        return Dates(self.table.dates(column).seconds[self.anchors])
