"""The lines of a class as they are written, and which nodes each belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence


class Listing:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.owners: dict[str, list[int]] = defaultdict(list)

    def method(
        self,
        name: str,
        arguments: Sequence[str],
        results: int,
        doc: str = "",
        options: Sequence[str] = (),
    ) -> None:
        """Begin a method that takes tensors and then `options`, and returns this many."""
        parameters = ", ".join(["self", *(f"{each}: Tensor" for each in arguments), *options])
        returns = {0: "None", 1: "Tensor"}.get(results, "tuple[Tensor, ...]")
        if self.lines:
            self.lines.append("")
        self.lines.append(f"    def {name}({parameters}) -> {returns}:")
        if doc:
            self.add(f'"""{doc}"""')

    def add(self, line: str, nodes: Iterable[str] = ()) -> None:
        for node_id in nodes:
            self.owners[node_id].append(len(self.lines))
        self.lines.append(" " * 8 + line)
