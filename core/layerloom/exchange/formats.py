"""The export formats and their options, described without importing torch."""

from dataclasses import dataclass, field
from enum import StrEnum

OPSETS = range(18, 24)
USUAL_OPSET = 18  # the oldest that torch writes, and so the one that most tools read


class Format(StrEnum):
    PYTHON = "python"
    ONNX = "onnx"
    PT2 = "pt2"
    SAFETENSORS = "safetensors"
    REPORT = "report"

    @property
    def suffix(self) -> str:
        return {Format.PYTHON: "", Format.REPORT: ".html"}.get(self, f".{self}")

    @property
    def is_traced(self) -> bool:
        return self in (Format.ONNX, Format.PT2)

    @property
    def label(self) -> str:
        labels = {Format.PYTHON: "Python", Format.ONNX: "ONNX", Format.REPORT: "Report"}
        return labels.get(self, self.value)

    @property
    def description(self) -> str:
        return {
            Format.PYTHON: "A folder of readable PyTorch code and weights that needs no Layerloom.",
            Format.ONNX: "One file for ONNX Runtime and other tools, with the scaling inside.",
            Format.PT2: "One file for torch.export.load, with the scaling inside.",
            Format.SAFETENSORS: "The weights alone, named as in the generated code.",
            Format.REPORT: "One web page with a run's network, curves, scores and plots.",
        }[self]


@dataclass(frozen=True)
class Options:
    opset: int = USUAL_OPSET
    fixed_batch: int | None = None  # if given, every other size is fixed too
    int8: bool = False


@dataclass(frozen=True)
class Version:
    """Of an ONNX file, before or after quantising."""

    name: str
    size: int  # in bytes
    seconds: float
    scores: dict[str, float]


@dataclass(frozen=True)
class Quantised:
    versions: list[Version]
    calibrated_on: str
    timed_on: str
    scored_on: str  # the part of the data
    difference: float  # between the versions, on some of the calibration's samples


@dataclass(frozen=True)
class Exported:
    difference: float  # the largest, relative to the largest prediction if that exceeds 1
    checked_on: str
    notes: list[str] = field(default_factory=list)
    quantised: Quantised | None = None
