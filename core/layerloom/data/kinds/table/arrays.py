"""Which of a file's arrays holds the samples, and what its axes are."""

import numpy as np

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.runtime.kinds.table.formats.arrays import is_target
from layerloom.runtime.model.source import Array

_SMALLEST_SIDE, _MOST_OFFERED = 8, 12


def likely_array(
    arrays: dict[str, Array], candidates: list[str], chosen: str, stored: str
) -> tuple[str, list[str]]:
    """It is a question, unless just one has a size in common with an array such as y."""
    counts = {max(each.shape) for name, each in arrays.items() if is_target(name)}
    labelled = [name for name in candidates if counts & set(arrays[name].shape)]
    name = chosen or (stored if stored in arrays else (labelled or candidates)[0])
    answers = {
        n: answer(f"{n}, {'×'.join(map(str, arrays[n].shape))}", f"file.array={n}")
        for n in [name, *labelled, *candidates][:_MOST_OFFERED]
    }
    if len(answers) == 1:
        return name, []
    if chosen or labelled == [name]:
        return name, [Guess(f"The samples are the array {name!r}.", *list(answers.values())[1:])]
    text = f"Which array holds the samples? For now it is {name!r}."
    return name, [Question(text, *answers.values())]


def ask_for_direction(name: str, arrays: dict[str, Array]) -> list[str]:
    """Where the other arrays fit a matrix's columns and none fits its rows."""
    shape = arrays[name].shape
    others = {n: each for n, each in arrays.items() if n != name}
    fitting = [n for n, each in others.items() if each.shape == shape[1:]]
    is_settled = any(len(each) == shape[0] or is_target(n) for n, each in others.items())
    if len(shape) != 2 or is_settled or not fitting:
        return []
    text = (
        f"{fitting[0]!r} has a value for each column of {name!r}. Is each row a sample, or each "
        "column? For now it is each row."
    )
    return [
        Question(text, answer("Each row", "file.axes=NC"), answer("Each column", "file.axes=CN"))
    ]


def likely_axes(main: Array, others: dict[str, Array]) -> str:
    """Empty for a table with a row for each sample."""
    shape, labels = main.shape, [each for name, each in others.items() if is_target(name)]
    sizes = (size for each in labels or others.values() for size in each.shape[:2])
    samples = next((shape.index(size) for size in sizes if size in shape), None)
    if main.ndim < 3:
        fits_columns = labels and main.ndim == 2 and labels[0].shape[-1] == shape[1]
        return "CN" if fits_columns and len(labels[0]) != shape[0] else ""
    is_square_first = shape[0] == shape[1] >= _SMALLEST_SIDE
    if main.ndim == 4:
        if samples == 3 or (samples is None and is_square_first and shape[2] <= 4 < shape[3]):
            return "HWCN"
        return "NCHW" if shape[1] < shape[3] else "NHWC"
    if is_square_first and (samples == 2 or (samples is None and shape[2] > shape[0])):
        return "HWN"
    samples = samples or 0
    first, second = (size for axis, size in enumerate(shape) if axis != samples)
    is_image = min(first, second) >= _SMALLEST_SIDE and (first == second or main.dtype == np.uint8)
    if is_image and samples != 1:
        return "HWN" if samples else "NHW"
    rest = "CT" if first <= second else "TC"
    return f"{rest[:samples]}N{rest[samples:]}"
