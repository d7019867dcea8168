"""The export formats, described without importing torch."""

from enum import StrEnum


class Format(StrEnum):
    PYTHON = "python"
    ONNX = "onnx"
    SAFETENSORS = "safetensors"

    @property
    def suffix(self) -> str:
        return "" if self is Format.PYTHON else f".{self}"

    @property
    def description(self) -> str:
        return {
            Format.PYTHON: "A folder of readable PyTorch code and weights that needs no Layerloom.",
            Format.ONNX: "One file for ONNX Runtime and other tools, with the scaling inside.",
            Format.SAFETENSORS: "The weights alone, named as in the generated code.",
        }[self]
