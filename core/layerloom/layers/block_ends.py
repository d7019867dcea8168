"""The nodes that stand for a block's inputs and outputs inside it."""

from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Site
from layerloom.layers.faults import Change, Fault, MatchTarget
from layerloom.layers.tensor_type import TensorType
from layerloom.project.graph import ENTRY, EXIT
from layerloom.project.settings import setting


class Entry(Layer):
    """What is wired into a use of this block starts here, and its name is that of the port. One
    that reads each step, a state or the step number makes the block a Loop."""

    title = "Block input"
    family = Family.TERMINAL
    formula = ""
    stem = "in"
    synonyms = ("port", "state", "step number")
    inputs = ()

    reads: Literal["the whole", "each step", "a state", "the step number"] = setting(
        "the whole",
        "The whole is the same at every step of a Loop. Each step walks along a sequence. A state "
        "is what a Block output gave at the step before, and starts from its wire or from zeros.",
    )
    features: int = setting(64, "The size of the state, if no wire gives its first value.")
    counts: Literal["from 0", "share done", "share of one step"] = setting(
        "from 0", "At step t of n: t, t / n, or 1 / n. The shares need a fixed number of steps."
    )

    def arriving(self, outside: TensorType | None, first: TensorType) -> Plan:
        """What it gives at one step. `outside` is what its port is wired to, if anything,
        and `first` the block's first input."""
        idle, summary = {"features", "counts"}, ""
        if self.reads == "the step number":
            given, summary = first.over_same_rows(1), f"Step · {self.counts}"
            idle.remove("counts")
        elif outside is None:
            given, summary = first.over_same_rows(self.features), "State, from zeros"
            idle.remove("features")
        elif self.reads == "each step":
            given, summary = outside.over_same_rows(outside.width), "Each step"
        else:
            given, summary = outside, "State" if self.reads == "a state" else ""
        return Plan(given, summary=summary, idle_settings=tuple(sorted(idle)))


class Exit(Layer):
    """What is wired into this is what a use of the block gives, and its name is that of the port.
    In a Loop it can also become a state at the next step."""

    title = "Block output"
    family = Family.TERMINAL
    formula = ""
    keeps_width = True
    stem = "out"
    synonyms = ("port",)
    outputs = ()
    arrangement = "any"
    skips_padding = True

    becomes: str = setting("", "The state that has this value at the next step.", kind="state")

    def plan(self, site: Site) -> Plan:
        if not self.becomes:
            return Plan(site.input)
        given, state = site.input, site.wanted
        if state is None:
            raise Fault(
                "is set to become a state that the block does not have.",
                Change("Let it become no state", {"becomes": None}),
            )
        if str(given) != str(state):
            raise Fault(
                f"becomes a state of {state} but gets {site.inputs[0]}. A state keeps its shape "
                "from step to step.",
                MatchTarget(state.width) if given.spatial == state.spatial else None,
            )
        return Plan(given, summary="Next state")


# Set afterwards, since a class with a key would join the registry of ordinary layers.
Entry.key, Exit.key = ENTRY, EXIT
