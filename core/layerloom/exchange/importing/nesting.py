"""Submodules as blocks, and drafts as the project's nodes."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from layerloom.exchange.importing.drafts import Draft
from layerloom.exchange.importing.recording import Call
from layerloom.layers import LAYERS
from layerloom.project.graph import BLOCK_PREFIX, CUSTOM, ENTRY, EXIT, Block, Graph, Node, Wire
from layerloom.project.layout import tidy

_CONTAINERS = ("Sequential", "")


def nested(drafts: list[Draft]) -> list[Draft]:
    """A submodule becomes a block if one wire goes in and one comes out."""
    parents = {call: each.calls[:depth] for each in drafts for depth, call in enumerate(each.calls)}
    repeats = Counter((parents[call], call.path) for call in parents)
    layers = sum(bool(each.calls) for each in drafts)
    sizes = Counter(call for each in drafts for call in each.calls)
    for call in sorted(parents, key=lambda each: -len(parents[each])):
        members = [each for each in drafts if call in each.calls]
        is_shared = repeats[parents[call], call.path] > 1 and any(each.tensors for each in members)
        is_part = not call.is_layer and len(members) > 1 and sizes[call] < layers
        if is_shared or is_part:
            drafts = _with_block(drafts, members, call)
    _name(drafts, "")
    return drafts


def _with_block(drafts: list[Draft], members: list[Draft], call: Call) -> list[Draft]:
    others = [each for each in drafts if each not in members]
    fed_by = {source for each in members for source in each.sources if source not in members}
    read = {source for each in others for source in each.sources if source in members}
    if len(fed_by) != 1 or len(read) != 1 or any(m.type in ("sampling", CUSTOM) for m in members):
        return drafts
    (source,), (last,) = fed_by, read
    entry = Draft(ENTRY, {}, [], source.gives, name="input")
    inside = [entry, *members, Draft(EXIT, {}, [last], last.gives, name="output")]
    calls = members[0].calls[: members[0].calls.index(call) + 1]
    use = Draft(BLOCK_PREFIX, {}, [source], last.gives, calls, inside=inside)
    for each in drafts:
        old, new = (source, entry) if each in members else (last, use)
        each.sources = [new if other is old else other for other in each.sources]
    return [use if each is last else each for each in drafts if each is last or each in others]


def _name(drafts: list[Draft], within: str) -> None:
    """After the attribute that held it; layers that had none are numbered."""
    taken: set[str] = set()
    wishes = {each: each.name or _attribute(each, within) for each in drafts}
    for draft in sorted(drafts, key=lambda each: (not wishes[each], not each.tensors)):
        wish = wishes[draft]
        numbered = (f"{wish}_{n + 1}" if wish else f"{_stem(draft)}{n}" for n in itertools.count(1))
        draft.name = next(n for n in itertools.chain([wish], numbered) if n and n not in taken)
        taken.add(draft.name)
        if draft.inside:
            _name(draft.inside, draft.calls[-1].path)


def _stem(draft: Draft) -> str:
    return _title(draft).lower() if draft.inside else LAYERS[draft.type].stem


def _attribute(draft: Draft, within: str) -> str:
    if not (draft.calls and (draft.inside or draft.calls[-1].is_layer)):
        return ""
    path = draft.calls[-1].path
    path = path.rpartition(".")[2] if path == within else path.removeprefix(f"{within}.")
    is_numbered = path.isdecimal() or (path.rpartition(".")[2].isdecimal() and not draft.inside)
    return "" if is_numbered else path.replace(".", "_")


def _title(use: Draft) -> str:
    call = use.calls[-1]
    attribute = call.path.rpartition(".")[2]
    if call.kind not in _CONTAINERS and not call.is_layer:
        return call.kind
    return "Block" if attribute.isdecimal() else attribute[:1].upper() + attribute[1:]


def every_draft(drafts: list[Draft], prefix: str = "") -> Iterator[tuple[str, Draft]]:
    """Each with its key, and after what it holds. A use of another's weights is left closed."""
    for draft in drafts:
        if not draft.shares:
            yield from every_draft(draft.inside, f"{prefix}{draft.name}.")
        yield prefix + draft.name, draft


def define_blocks(drafts: list[Draft]) -> dict[str, Block]:
    """Uses that differ only in whole numbers are one block, which exposes those numbers."""
    blocks: dict[str, Block] = {}
    pending = [each for _, each in every_draft(drafts) if each.inside]
    while pending:
        alike: dict[object, list[Draft]] = defaultdict(list)
        for use in pending:
            if not any(each.type == BLOCK_PREFIX for each in use.inside):
                _share(use.inside)
                alike[_title(use), _skeleton(use.inside)].append(use)
        for uses in alike.values():
            titles = (f"{_title(uses[0])} {n}".removesuffix(" 1") for n in itertools.count(1))
            title = next(each for each in titles if each not in blocks)
            blocks[title] = _block(uses)
            for use in uses:
                use.type = BLOCK_PREFIX + title
        pending = [each for each in pending if each.type == BLOCK_PREFIX]
    _share(drafts)
    return blocks


def _share(drafts: list[Draft]) -> None:
    firsts: dict[object, Draft] = {}
    for use in (each for each in drafts if each.inside):
        first = firsts.setdefault((use.calls[-1].path, use.type, str(use.settings)), use)
        if first is not use:
            use.shares, use.settings["shares"] = first, first.name


def _skeleton(inside: list[Draft]) -> str:
    def fixed(draft: Draft) -> dict[str, Any]:
        return {name: None if type(each) is int else each for name, each in draft.settings.items()}

    return str([(d.name, d.type, fixed(d), [each.name for each in d.sources]) for d in inside])


def _block(uses: list[Draft]) -> Block:
    exposed: dict[tuple[int, ...], str] = {}
    marks: dict[Draft, dict[str, str]] = defaultdict(dict)
    for twins in zip(*(use.inside for use in uses), strict=True):
        for name, value in twins[0].settings.items():
            column = tuple(each.settings[name] for each in twins)
            if type(value) is int and len(set(column)) > 1:
                names = (f"{name}_{n}".removesuffix("_1") for n in itertools.count(1))
                free = next(each for each in names if each not in exposed.values())
                marks[twins[0]][name] = f"${exposed.setdefault(column, free)}"
    for number, use in enumerate(uses):
        use.settings = {name: column[number] for column, name in exposed.items()}
    return Block(settings=dict(uses[0].settings), graph=as_graph(uses[0].inside, marks))


def as_graph(drafts: list[Draft], marks: dict[Draft, dict[str, str]] | None = None) -> Graph:
    nodes: list[Node] = []
    wires: list[Wire] = []
    for draft in drafts:
        layer = LAYERS.get(draft.type)
        defaults = {name: each.default for name, each in layer.described().items()} if layer else {}
        settings = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in (draft.settings | (marks or {}).get(draft, {})).items()
            if value != defaults.get(name)
        }
        nodes.append(Node(id=draft.name, type=draft.type, name=draft.name, settings=settings))
        ports = [port.name for port in layer.inputs] if layer else ["in"]
        wires += (
            Wire(source=source.name, target=draft.name, target_port=ports[number % len(ports)])
            for number, source in enumerate(draft.sources)
        )
    return tidy(Graph(nodes=tuple(nodes), wires=tuple(wires)))
