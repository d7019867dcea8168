"""The stored reading: what was settled about some data when a project first met it."""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Syntax:
    """What one column is for, and how its cells are spelled."""

    role: str = ""
    is_target: bool = False
    in_file: bool = True  # and not added, as from the files' paths
    decimal: str = ""  # its mark; empty if no cell showed it
    duration: str = "no"  # or what 45:30 starts with: hours, minutes, or empty if not known
    strip: list[str] = field(default_factory=list)  # text at either end of a number
    day_first: bool | None = None
    century: int = 1969  # A year of two digits is this one or a later one.
    merges: bool = True  # whether labels that differ only in case or zeros are one
    renames: dict[str, str] = field(default_factory=dict)  # labels, and what each is read as
    separator: str = ""  # between the labels of a cell
    missing: list[str] = field(default_factory=list)  # values that mean missing, besides NA
    keeps: list[str] = field(default_factory=list)  # words such as NA or Mean that are values here
    skips: list[str] = field(default_factory=list)  # cells whose row is no sample
    # What an SPSS, Stata or SAS file declared: each code's label, and [from, to] of missing codes.
    value_labels: dict[str, str] = field(default_factory=dict)
    missing_ranges: list[list[float | str]] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    kind: str = "table"
    plugin: str = ""  # the package that the kind comes from
    columns: dict[str, Syntax] = field(default_factory=dict)  # in the file's order
    formats: list[str] = field(default_factory=list)  # the readers that its files needed
    encoding: str = ""
    sheet: str = ""
    delimiter: str = ""
    quotes: bool = True  # whether quotation marks enclose values
    skips_summaries: bool = True
    skipped_rows: list[list[int]] = field(default_factory=list)  # each one's place and checksum
    array: str = ""  # the one that holds the samples
    axes: str = ""  # of an array, such as NCT
    files: dict[str, Any] = field(default_factory=dict)  # which files are what

    @property
    def in_file(self) -> dict[str, Syntax]:
        return {name: each for name, each in self.columns.items() if each.in_file}

    def to_json(self) -> dict[str, Any]:
        columns = {name: _changed(each, Syntax()) for name, each in self.columns.items()}
        return {"kind": self.kind} | _changed(self, Reading()) | {"columns": columns}

    @classmethod
    def from_json(cls, state: dict[str, Any]) -> "Reading":
        columns = {name: Syntax(**each) for name, each in state["columns"].items()}
        return replace(cls(**state), columns=columns)


def _changed(value: object, usual: object) -> dict[str, Any]:
    return {name: each for name, each in vars(value).items() if each != getattr(usual, name)}
