"""The textbook diagram of an RNN, LSTM or GRU cell, with one unit's values at one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from layerloom.figures.kinds import MUTED, Table
from layerloom.figures.schematic import (
    ACCENT,
    RAISED,
    Area,
    Box,
    Explanation,
    Image,
    Line,
    Point,
    Schematic,
    Spot,
    Text,
    arrow,
    factor,
    number,
    outline,
    paragraph,
    pill,
    signed,
)
from layerloom.runtime.model.source import Array

_CELL, _STATES = Area(90, 62, 480, 290), Area(690, 80, 256, 240)
_STATE, _GATES, _BUS = 100, 262, 322  # the heights of the diagram's three rows
_TOKENS_SHOWN, _LONGEST_TOKEN = 11, 9
_GATE, _CANDIDATE, _MEMORY = 1, 0, 2  # colours


@dataclass(frozen=True, eq=False)
class Cell(Explanation):
    name: str
    sample: str
    kind: Literal["RNN", "LSTM", "GRU"]
    tokens: Sequence[str]  # a name for each step
    values: dict[str, Array]  # steps × units of each state and gate
    first_hidden: Array
    activation: str  # of an RNN

    @property
    def steps(self) -> int:
        return int(self.values["hidden"].size)

    def moved(self, step: int, by: int) -> int:
        length = len(self.tokens)
        return step // length * length + (step + by) % length

    def draw(self, step: int) -> Schematic:
        unit, time = divmod(step, len(self.tokens))
        now = {name: float(each[time, unit]) for name, each in self.values.items()}
        now["previous hidden"] = float(
            self.values["hidden"][time - 1, unit] if time else self.first_hidden[unit]
        )
        if self.kind == "LSTM":
            now["previous cell"] = float(self.values["cell"][time - 1, unit]) if time else 0.0
        title = f"{self.kind} cell of {self.name}"
        caption = f"unit {unit + 1}, step {time + 1} of {len(self.tokens)} · {self.sample}"
        rows = [[name, f"{value:.7g}"] for name, value in now.items()]
        sheet = Schematic(title, caption, Table(title, caption, ["part", "value"], rows))
        sheet.add(Box(_CELL, MUTED, MUTED, 16, 0.8, 0.08))
        if self.kind == "RNN":
            lines = _plain(sheet, now, self.activation)
        else:
            lines = (_lstm if self.kind == "LSTM" else _gru)(sheet, now)
        sheet.add(*arrow((130, 388), (130, _BUS)))
        sheet.add(*pill((130, 400), f"x: {self.tokens[time][: 2 * _LONGEST_TOKEN]}", 14, ACCENT))
        sheet.add(*paragraph((240, 372), 720, lines))
        self._draw_tokens(sheet, unit, time)
        self._draw_states(sheet, unit, time)
        return sheet

    def _draw_tokens(self, sheet: Schematic, unit: int, time: int) -> None:
        length = len(self.tokens)
        first = max(0, min(time - _TOKENS_SHOWN // 2, length - _TOKENS_SHOWN))
        for place, index in enumerate(range(first, min(length, first + _TOKENS_SHOWN))):
            area = Area(12 + 85 * place, 10, 81, 28)
            is_now = index == time
            sheet.add(Box(area, ACCENT if is_now else MUTED, RAISED, 6, 2.5 if is_now else 0.6))
            sheet.add(Text(area.centre, self.tokens[index][:_LONGEST_TOKEN], bold=is_now))
            sheet.spots.append(Spot(area, unit * length + index, tip=self.tokens[index]))

    def _draw_states(self, sheet: Schematic, unit: int, time: int) -> None:
        states = self.values["hidden"].T
        sheet.add(Text((_STATES.centre[0], 66), "Hidden state: units by steps", bold=True))
        sheet.add(Image(_STATES, signed(states, 1)), Box(_STATES, thickness=0.8))
        sheet.add(*outline(_STATES.cells(states.shape, unit, time)))
        sheet.add(Text((_STATES.centre[0], 334), "Point to choose a unit and a step", 12, MUTED))
        sheet.spots.append(Spot(_STATES, np.arange(states.size).reshape(states.shape), True))


def _plain(sheet: Schematic, now: dict[str, float], activation: str) -> list[str]:
    sheet.add(*arrow((76, _STATE), (170, _STATE), (170, _BUS), (330, _BUS), (330, _GATES + 26)))
    sheet.add(Line([(130, _BUS), (170, _BUS)]))
    sheet.add(*arrow((330, _GATES - 24), (330, _STATE), (592, _STATE), colour=_MEMORY, thickness=3))
    _layer(sheet, 330, activation, "hidden", now, _CANDIDATE)
    _ends(sheet, _STATE, "h", now["previous hidden"], now["hidden"])
    return [
        f"h = {activation}(W x + U h before + b) "
        f"= {activation}({number(now['from the input'])} + {factor(now['from the state'])}) "
        f"= {number(now['hidden'])}",
        "The whole state is rewritten at every step, so it soon forgets.",
    ]


def _lstm(sheet: Schematic, now: dict[str, float]) -> list[str]:
    middle, top = 184, _GATES - 24
    sheet.add(Line([(76, _BUS), (455, _BUS)]))
    sheet.add(*arrow((76, _STATE), (592, _STATE), colour=_MEMORY, thickness=3))
    for x in (170, 265, 360, 455):
        sheet.add(*arrow((x, _BUS), (x, _GATES + 26)))
    sheet.add(*arrow((170, top), (170, _STATE + 14)), *arrow((360, top), (360, _STATE + 14)))
    sheet.add(*arrow((265, top), (265, middle), (346, middle)))
    sheet.add(*arrow((455, top), (455, middle + 16), (516, middle + 16)))
    sheet.add(*arrow((530, _STATE), (530, _BUS), (592, _BUS)), *pill((530, 146), "tanh"))
    for at, sign in (((170, _STATE), "×"), ((360, middle), "×"), ((360, _STATE), "+")):
        _operation(sheet, at, sign)
    _operation(sheet, (530, middle + 16), "×")
    for x, name in ((170, "forget gate"), (265, "input gate"), (455, "output gate")):
        _layer(sheet, x, "σ", name, now, _GATE)
    _layer(sheet, 360, "tanh", "candidate", now, _CANDIDATE)
    _ends(sheet, _STATE, "c", now["previous cell"], now["cell"])
    _ends(sheet, _BUS, "h", now["previous hidden"], now["hidden"])
    kept, written = now["forget gate"] * now["previous cell"], now["input gate"] * now["candidate"]
    sheet.add(*pill((265, _STATE), number(kept)), *pill((360, 146), number(written)))
    said = {name: factor(value) for name, value in now.items()}
    return [
        "c = forget × c + input × candidate "
        f"= {said['forget gate']} × {said['previous cell']} + {said['input gate']} × "
        f"{said['candidate']} = {number(now['cell'])}",
        "h = output × tanh(c) "
        f"= {said['output gate']} × {factor(np.tanh(now['cell']))} = {number(now['hidden'])}",
        "Each gate reads x and all of h. At 0 it is shut, and at 1 open.",
    ]


def _gru(sheet: Schematic, now: dict[str, float]) -> list[str]:
    middle, top, update = 184, _GATES - 24, now["update gate"]
    sheet.add(Line([(110, _STATE), (110, _BUS), (510, _BUS)]))
    sheet.add(*arrow((76, _STATE), (592, _STATE), colour=_MEMORY, thickness=3))
    for x in (200, 330, 510):
        sheet.add(*arrow((x, _BUS), (x, _GATES + 26)))
    sheet.add(*arrow((200, top), (200, middle + 14)), *arrow((200, _STATE), (200, middle - 14)))
    sheet.add(*arrow((200, middle), (264, middle), (264, 304), (488, 304), (488, _GATES + 26)))
    sheet.add(*arrow((330, top), (330, _STATE + 14)), *arrow((330, middle), (496, middle)))
    sheet.add(*arrow((510, top), (510, _STATE + 14)))
    for at, sign in (((200, middle), "×"), ((330, _STATE), "×"), ((510, middle), "×")):
        _operation(sheet, at, sign)
    _operation(sheet, (510, _STATE), "+")
    sheet.add(*pill((200, 136), f"U h = {number(now['from the state'])}"))
    sheet.add(*pill((412, middle), f"1 − {number(update, 2)}"))
    sheet.add(*pill((420, _STATE), number(update * now["previous hidden"])))
    sheet.add(*pill((510, 146), number((1 - update) * now["candidate"])))
    _layer(sheet, 200, "σ", "reset gate", now, _GATE)
    _layer(sheet, 330, "σ", "update gate", now, _GATE)
    _layer(sheet, 510, "tanh", "candidate", now, _CANDIDATE)
    _ends(sheet, _STATE, "h", now["previous hidden"], now["hidden"])
    said = {name: factor(value) for name, value in now.items()}
    return [
        "candidate = tanh(W x + reset × U h) "
        f"= tanh({number(now['from the input'])} + {said['reset gate']} × "
        f"{said['from the state']}) = {number(now['candidate'])}",
        "h = update × h before + (1 − update) × candidate",
        f"= {said['update gate']} × {said['previous hidden']} + {number(1 - update)} × "
        f"{said['candidate']} = {number(now['hidden'])}",
    ]


def _layer(
    sheet: Schematic, x: float, function: str, name: str, now: dict[str, float], colour: int
) -> None:
    """It fills up as far as it is open."""
    area = Area.around(x, _GATES, 88, 48)
    filled = area._replace(width=area.width * min(1, abs(np.nan_to_num(now[name]))))
    sheet.add(Box(area, None, RAISED), Box(filled, None, colour, opacity=0.35), Box(area, colour))
    sheet.add(Text((x, _GATES - 11), name, 13))
    sheet.add(
        Text((x, _GATES + 10), f"{function} {now[name]:.2f}".replace("-", "−"), 13, bold=True)
    )


def _operation(sheet: Schematic, at: Point, sign: str) -> None:
    sheet.add(Box(Area.around(*at, 26, 26), MUTED, RAISED, 13), Text(at, sign, 17))


def _ends(sheet: Schematic, y: float, letter: str, before: float, after: float) -> None:
    for x, name, value in ((42, f"{letter} before", before), (626, letter, after)):
        sheet.add(Text((x, y - 22), name, 13, MUTED), *pill((x, y), number(value, 2), 14))
