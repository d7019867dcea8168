"""Submodules as blocks, and drafts as the project's nodes."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from layerloom.exchange.importing.drafts import Draft, Socket
from layerloom.exchange.importing.recording import Call
from layerloom.layers import LAYERS
from layerloom.project.graph import BLOCK_PREFIX, CUSTOM, ENTRY, EXIT, Block, Graph, Node, Wire
from layerloom.project.layout import tidy

_CONTAINERS = ("Sequential", "")
_PICKING = ("slice", "crop", "pick_step", "permute")


def nested(drafts: list[Draft]) -> list[Draft]:
    """A submodule becomes a block, with a port for each tensor that goes in or comes out."""
    parents = {call: each.calls[:depth] for each in drafts for depth, call in enumerate(each.calls)}
    repeats = Counter((parents[call], call.path) for call in parents)
    layers = sum(bool(each.calls) for each in drafts)
    sizes = Counter(call for each in drafts for call in each.calls)
    for call in sorted(parents, key=lambda each: -len(parents[each])):
        members = [each for each in drafts if call in each.calls]
        is_shared = repeats[parents[call], call.path] > 1 and any(each.tensors for each in members)
        is_part = not call.is_layer and len(members) > 1 and sizes[call] < layers
        if is_shared:
            members = _without_picking(members, len(parents[call]))
        if call.loop is not None:
            drafts = _with_loop(drafts, members, call)
        elif is_shared or is_part:
            drafts = _with_block(drafts, members, call)
    _name(drafts, "")
    for _, state in every_draft(drafts):
        if state.next_from:
            state.next_from.settings["becomes"] = state.name
    return drafts


def _without_picking(members: list[Draft], depth: int) -> list[Draft]:
    """Uses share weights only if they are alike, so each is given its own part of a tensor."""
    kept: list[Draft] = []
    for each in members:
        follows_pick = each.type in ("flatten", "reshape") and each.sources[0] in members
        if (each.type in _PICKING or follows_pick) and each.sources[0] not in kept:
            each.calls = each.calls[:depth]
        else:
            kept.append(each)
    return kept


def _with_block(drafts: list[Draft], members: list[Draft], call: Call) -> list[Draft]:
    others = [each for each in drafts if each not in members]
    fed_by = dict.fromkeys(s for each in members for s in each.sockets if s[0] not in members)
    read = dict.fromkeys(s for each in others for s in each.sockets if s[0] in members)
    if not (fed_by and read) or any(each.type in ("sampling", CUSTOM) for each in members):
        return drafts
    entries = {s: _end(ENTRY, s, _argument(s, call) if len(fed_by) > 1 else "") for s in fed_by}
    exits = {
        s: _end(
            EXIT,
            s,
            f"{name}_out" if len(read) > 1 and (name := _attribute(s[0], call.path)) else "",
        )
        for s in sorted(read, key=lambda s: members.index(s[0]))
    }
    for socket, exit in exits.items():
        exit.take_from([socket])
    for each in members:
        each.take_from([(entries[s], None) if s in entries else s for s in each.sockets])
    inside = [*entries.values(), *members, *exits.values()]
    use = _use(call, members[0], inside, list(fed_by))
    return _with_use(drafts, others, use, exits, inside[-1].sources[0])


def _with_loop(drafts: list[Draft], members: list[Draft], call: Call) -> list[Draft]:
    """It has its ends already. States without a wire come last among its ports."""
    entries = sorted((e for e in members if e.type == ENTRY), key=lambda each: not each.sources)
    exits = [each for each in members if each.type == EXIT]
    inner = [each for each in members if each.type not in (ENTRY, EXIT)]
    use = _use(call, exits[0], [*entries, *inner, *exits], [s for e in entries for s in e.sockets])
    use.name, use.settings = "loop", dict(call.loop or {})
    for each in entries:
        each.take_from([])
    others = [each for each in drafts if each not in members]
    return _with_use(drafts, others, use, {(each, None): each for each in exits}, exits[-1])


def _use(call: Call, member: Draft, inside: list[Draft], fed_by: list[Socket]) -> Draft:
    gives = next(each.gives for each in inside if each.type == EXIT)
    use = Draft(
        BLOCK_PREFIX, {}, [], gives, member.calls[: member.calls.index(call) + 1], inside=inside
    )
    use.take_from(fed_by)
    return use


def _with_use(
    drafts: list[Draft], others: list[Draft], use: Draft, exits: dict[Socket, Draft], last: Draft
) -> list[Draft]:
    """The use stands where `last` did, and `others` read its exits."""
    for each in others:
        each.take_from([(use, exits[s]) if s in exits else s for s in each.sockets])
    return [use if each is last else each for each in drafts if each is last or each in others]


def _argument(socket: Socket, call: Call) -> str:
    """The name under which the call was given this, if it is known."""
    source, exit = socket
    if exit and call not in exit.passed_as:
        return _argument(exit.sockets[0], call)
    return (exit or source).passed_as.get(call, "")


def _end(type: str, socket: Socket, name: str) -> Draft:
    name = name or ("input" if type == ENTRY else "output")
    return Draft(type, {}, [], (socket[1] or socket[0]).gives, name=name)


def _port(use: Draft, end: Draft) -> str:
    """As `Block.ports` will name it."""
    is_alone = sum(each.type == end.type for each in use.inside) == 1
    return end.name if not is_alone else "in" if end.type == ENTRY else "out"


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
            call = draft.calls[-1]
            _name(draft.inside, call.path if call.loop is None else within)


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
            title = next(each for each in _titles(uses[0], blocks) if each not in blocks)
            blocks[title] = _block(uses)
            for use in uses:
                use.type = BLOCK_PREFIX + title
        pending = [each for each in pending if each.type == BLOCK_PREFIX]
    _share(drafts)
    return blocks


def _titles(use: Draft, blocks: dict[str, Block]) -> Iterator[str]:
    """A second block of one class is named by what it has that the first lacks, or by its use."""
    yield (title := _title(use))
    known = {node.name for node in blocks[title].graph.nodes}
    yield from (f"{title} with {e.name}" for e in use.inside if e.name not in known and e.calls)
    yield f"{title} for {use.name}"
    yield from (f"{title} {n}" for n in itertools.count(2))


def _share(drafts: list[Draft]) -> None:
    firsts: dict[object, Draft] = {}
    for use in (each for each in drafts if each.inside):
        first = firsts.setdefault((use.calls[-1].path, use.type, str(use.settings)), use)
        if first is not use:
            use.shares, use.settings["shares"] = first, first.name


def _skeleton(inside: list[Draft]) -> str:
    def fixed(draft: Draft) -> dict[str, Any]:
        return {name: None if type(each) is int else each for name, each in draft.settings.items()}

    def feeds(draft: Draft) -> list[object]:
        return [(source.name, exit and exit.name) for source, exit in draft.sockets]

    return str([(each.name, each.type, fixed(each), feeds(each)) for each in inside])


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
        use.settings |= {name: column[number] for column, name in exposed.items()}
    settings = {name: column[0] for column, name in exposed.items()}
    return Block(settings=settings, graph=as_graph(uses[0].inside, marks))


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
        ports = [port.name for port in layer.with_ports_for(settings).inputs] if layer else ["in"]
        ports = [_port(draft, each) for each in draft.inside if each.type == ENTRY] or ports
        wires += (
            Wire(
                source=source.name,
                source_port=_port(source, exit) if exit else "out",
                target=draft.name,
                target_port=ports[number % len(ports)],
            )
            for number, (source, exit) in enumerate(draft.sockets)
        )
    return tidy(Graph(nodes=tuple(nodes), wires=tuple(wires)))
