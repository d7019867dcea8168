"""Variables named by what their values are for, where x or a node's number would hide that."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from layerloom.codegen.body import Operation, Socket
from layerloom.codegen.names import Namer

_PLAIN_PORTS = ("in", "input", "left", "right", "like")


def named_by_role(
    operations: Sequence[Operation], results: Mapping[Socket, str], namer: Namer
) -> list[Operation]:
    """`results` has the variable for each value that is returned beside others."""
    ports: dict[Socket, str] = {}  # where each value goes, if it goes in beside others
    for operation in operations:
        for socket, wire in zip(operation.inputs, operation.step.wires, strict=False):
            is_plain = wire.target_port in _PLAIN_PORTS
            if len(operation.inputs) > (2 if is_plain else 1):
                ports.setdefault(socket, "" if is_plain else wire.target_port)

    def renamed(operation: Operation) -> Operation:
        (socket, *others), step = operation.names, operation.step
        if step.plan.binding or not step.wires:  # Such a variable is an argument.
            return operation
        if not results.keys().isdisjoint(operation.names):
            names = {each: results.get(each, name) for each, name in operation.names.items()}
            return replace(operation, names=names, keeps_name=True)
        if others or socket not in ports:
            return operation
        if not re.fullmatch(rf"{re.escape(step.layer.stem)}_?\d+", step.node.name):
            return replace(operation, keeps_name=True)  # Its name was chosen.
        port = ports[socket].replace(" ", "_")
        if not namer.is_free(port) or port[-1].isdecimal():
            return operation
        return replace(operation, names={socket: namer.claim(port, "value")}, keeps_name=True)

    return list(map(renamed, operations))
