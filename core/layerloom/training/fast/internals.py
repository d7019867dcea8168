"""All that the traced step needs of torch's private interfaces: dispatch modes and TorchScript."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from layerloom.training.fast.tape import Call, Replay, Size, Slot, Tape, Untraceable, slots_in

_aten = torch.ops.aten
_CORE: Any = torch._C
_SAME = (_aten.detach.default, _aten.alias.default)
_COPIES = {_aten.clone.default: 0, _aten.copy_.default: 1}  # and which argument is copied
_ONLY_DECLARED = "grads"  # The fused optimisers write to these only when given a scale to undo.
# TorchScript removes writes that it thinks nothing reads, so it must know every view as one.
_DECLARED = {
    _aten._unsafe_view.default: _aten.view.default,
    _aten.unsafe_split.Tensor: _aten.split.Tensor,
    _aten.lift_fresh.default: _aten.clone.default,
}


class Recording(TorchDispatchMode):
    """Operations run as usual while it notes them."""

    def __init__(self, arguments: Iterable[Tensor], fixed: Iterable[Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.tape = Tape()
        self._slots: dict[int, Slot] = {}
        self._aliases: list[Tensor] = []  # held, so that their ids stay theirs
        self._made: set[int] = set()
        self._failure = ""
        for tensor in fixed:
            self.slot(tensor).is_fixed = True
        self.arguments = list(map(self.slot, arguments))

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch spends a second importing its compiler

    def slot(self, tensor: Tensor) -> Slot:
        if id(tensor) not in self._slots:
            slot = self._slots[id(tensor)] = Slot(tensor)
            self.tape.outside.append(slot)
            if tensor.numel() and slot.memory in self._made:
                self._failure = "a tensor was passed on unseen"
        return self._slots[id(tensor)]

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = operator(*args, **(kwargs or {}))
        if operator in _SAME:
            self._slots[id(result)] = self.slot(args[0])
            self._aliases.append(result)
        elif not self._failure:
            try:
                self._note(operator, args, kwargs or {}, result)
            except Exception as error:  # such as for a sparse tensor
                self._failure = repr(error)
        return result

    def compiled(self, results: Sequence[Tensor]) -> Replay:
        """A function from new arguments to new results. It raises Untraceable if there is none."""
        return self.compiled_part(self.tape, list(map(self.slot, results)))

    def compiled_part(self, tape: Tape, wanted: list[Slot]) -> Replay:
        if self._failure:
            raise Untraceable(self._failure)
        try:
            function, others = _script(tape.needed(wanted), self.arguments, wanted)
            optimise = _CORE._set_graph_executor_optimize
            below = _CORE._AutoDispatchBelowADInplaceOrView
        except Exception as error:
            raise Untraceable(str(error).partition("\n")[0]) from error

        def replay(arguments: Sequence[Tensor]) -> tuple[Tensor, ...]:
            optimise(False)  # Its own rewrites would change the results. This is per thread.
            with below():
                return function(*arguments, *others)  # type: ignore[no-any-return]

        return replay

    def _note(self, operator: Any, args: Any, kwargs: Any, result: Any) -> None:
        if operator is _aten.lift_fresh.default:
            self._aliases.append(result)
            self._slots[id(result)] = Slot(result.clone(), is_fixed=True)
        operator = _DECLARED.get(operator, operator)
        declared, tags = operator._schema.arguments, operator.tags
        given = [*args, *(kwargs.get(d.name, d.default_value) for d in declared[len(args) :])]
        arguments = list(map(self._slotted, given))
        writes = [
            a
            for a, d in zip(arguments, declared, strict=True)
            if d.alias_info and d.alias_info.is_write and d.name != _ONLY_DECLARED
        ]
        has_mask = any(each.tensor.dtype == torch.bool for each in slots_in(arguments[1:]))
        sized_by_values = torch.Tag.dynamic_output_shape in tags and (
            has_mask or operator is not _aten.index.Tensor
        )
        call = Call(
            operator,
            arguments,
            [],
            list(slots_in(writes)),
            is_random=torch.Tag.nondeterministic_seeded in tags,
            copied=arguments[_COPIES[operator]] if operator in _COPIES else None,
            reads_values=sized_by_values or torch.Tag.data_dependent_output in tags,
            told=result if operator is _aten._local_scalar_dense.default else None,
        )
        returned = len(operator._schema.returns)
        call.results = [
            self._made_by(call, each) for each in ([result] if returned == 1 else result or ())
        ]
        self.tape.calls.append(call)

    def _slotted(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(self._slotted, value))
        return self.slot(value) if isinstance(value, Tensor) else value

    def _made_by(self, call: Call, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._made_by(call, each) for each in value]
        if not isinstance(value, Tensor):
            return None
        slot = self._slots[id(value)] = Slot(value, call.is_fixed)
        if all(each.memory != slot.memory for each in call.read):
            self._made.add(slot.memory)
        return slot


def _script(
    calls: list[Call], arguments: list[Slot], results: list[Slot]
) -> tuple[Any, list[Tensor]]:
    """A TorchScript function, and the tensors that it takes after the arguments."""
    graph, others = _CORE.Graph(), list[Tensor]()
    values = {slot: graph.addInput() for slot in arguments}

    def node(kind: str, inputs: list[Any], types: list[Any]) -> Any:
        made = graph.insertNode(graph.create(kind, inputs, len(types)))
        for output, each in zip(made.outputs(), types, strict=True):
            output.setType(each)
        return made

    def value_of(given: Any, kind: Any) -> Any:
        if isinstance(given, Slot):
            if given not in values:
                values[given] = graph.addInput()
                others.append(given.tensor)
            return values[given]
        if isinstance(given, Size):
            inputs = [values[given.slot], graph.insertConstant(given.axis)]
            return node("aten::size", inputs, [_CORE.IntType.get()]).output()
        kind = (
            kind.getElementType() if given is not None and kind.kind() == "OptionalType" else kind
        )
        if given is not None and kind.kind() == "ListType":
            items = given if isinstance(given, list) else [given]
            if not items or not all(type(each) in (int, bool) for each in items):
                members = [value_of(each, kind.getElementType()) for each in items]
                return node("prim::ListConstruct", members, [kind]).output()
            given = items
        if isinstance(given, torch.dtype | torch.layout | torch.memory_format):
            given = _enumerated(given)
        return graph.insertConstant(
            float(given) if given is not None and kind.kind() == "FloatType" else given
        )

    for call in calls:
        schema = call.operator._schema
        pairs = zip(_with_numbers_wrapped(call), schema.arguments, strict=True)
        made = node(
            schema.name, [value_of(a, d.type) for a, d in pairs], [r.type for r in schema.returns]
        )
        if _CORE.parse_schema(made.schema()).overload_name != schema.overload_name:
            raise Untraceable(f"TorchScript takes {call.operator} for another operator")
        for result, output in zip(call.results, made.outputs(), strict=True):
            if isinstance(result, list):
                parts = node("prim::ListUnpack", [output], [_CORE.TensorType.get()] * len(result))
                values |= dict(zip(result, parts.outputs(), strict=True))
            else:
                values[result] = output
    outputs = [value_of(each, None) for each in results]
    graph.registerOutput(
        node(
            "prim::TupleConstruct", outputs, [_CORE.TupleType([v.type() for v in outputs])]
        ).output()
    )
    return _CORE._create_function_from_graph("step", graph), others


@cache
def _enumerated(option: object) -> int:
    """TorchScript holds these as numbers, and converts one that it is called with."""
    return int(torch.jit.CompilationUnit("def same(x: int):\n    return x\n").same(option))


def _with_numbers_wrapped(call: Call) -> list[Any]:
    """Python gives x * 2 to an operator that TorchScript knows as taking two tensors."""
    return [
        Slot(torch.tensor(given, dtype=torch.result_type(call.read[0].tensor, given)))
        if isinstance(given, int | float) and declared.type.kind() == "TensorType"
        else given
        for given, declared in zip(call.arguments, call.operator._schema.arguments, strict=True)
    ]
