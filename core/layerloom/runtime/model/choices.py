"""The guesses about a file that a user can overrule. An empty value leaves one to the reader."""

from dataclasses import dataclass, field

AXES = {3: ("NCT", "NTC", "CTN", "TCN", "CNT", "TNC", "NHW"), 4: ("NHWC", "NCHW")}
NO_MARKS = "none"  # for `missing`: no number marks a gap, however far out


@dataclass(frozen=True)
class Choices:
    sheet: str = ""
    delimiter: str = ""
    header: bool | None = None
    header_line: int = 0  # counted from 1
    decimal: str = ""
    encoding: str = ""
    day_first: bool | None = None
    missing: str = ""  # further numbers that mark a gap, with spaces between them
    marks: dict[str, list[float]] = field(default_factory=dict)  # those found, by column
    axes: str = ""  # of an array, such as NCT or NHWC
    image_column: str = ""
    image_folder: str = ""  # relative to the table's folder

    def for_other_files(self) -> "Choices":
        """Those that say what the data means, and not how one file happens to be saved."""
        return Choices(
            day_first=self.day_first,
            missing=self.missing,
            marks=self.marks,
            axes=self.axes,
            image_column=self.image_column,
        )
