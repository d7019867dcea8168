"""Seeded random networks over the whole registry, so that a new layer is covered unasked."""

from contextlib import suppress
from functools import partial

from layerloom.analysis import grouping
from layerloom.analysis.analyse import analyse
from layerloom.layers import LAYERS
from layerloom.project import edits
from layerloom.project.graph import CUSTOM, ENTRY, EXIT
from layerloom.project.inside import within
from layerloom.project.schema import DataField
from layerloom.runtime.base.errors import UserError
from tests.helpers import add, linear, sketch

_WITH_OWN_TESTS = (CUSTOM, "lookup", "link_scores")  # They need a file, or a graph's links.
INNER_LAYERS = [key for key, layer in LAYERS.items() if layer.inputs and layer.outputs]
INNER_LAYERS = [key for key in INNER_LAYERS if key not in _WITH_OWN_TESTS]
ON_EDGES = ("aggregate", "gine", "rgcn")


def random_shape(random):
    return tuple(random.choice([1, 2, 3, 4, 6, 7, 9]) for _ in range(random.randint(1, 4)))


def random_settings(random, key):
    settings = {}
    for name, setting in LAYERS[key].described().items():
        options = [word for word in setting.words if word != "auto" or name == "stride"]
        if setting.kind == "integer":
            options += range(int(setting.low), int(setting.low) + 5)
        elif setting.kind == "number":
            options += [max(setting.low, -2), min(setting.high, 0.5)]
        elif setting.kind == "shape":
            options += [list(random_shape(random)[: random.randint(1, 3)])]
        elif setting.kind == "flag":
            options += [True, False]
        if options and (random.random() < 0.6 or setting.default == "auto"):
            settings[name] = random.choice(options)
    return settings


def sockets(project):
    steps = analyse(project).steps
    return [(node_id, port) for node_id, step in steps.items() for port in step.outputs]


def add_random(random, project, key):
    """Add a layer fed by recent outputs, whether or not it fits them."""
    steps = analyse(project).steps
    recent = [
        each
        for each in sockets(project)
        if key == "embedding" or not steps[each[0]].plan.output.vocabulary
    ][-4:]
    ports = LAYERS[key].inputs
    count = random.randint(2, 3) if ports[0].merges else len(ports)
    count -= ports[-1].optional and random.random() < 0.8
    sources = [recent[-1], *random.sample(recent[:-1], min(count, len(recent)) - 1)]
    sources += [] if ports[0].merges else recent[-1:] * (count - len(sources))
    random.shuffle(sources)
    if count == 1 and random.random() < 0.3:
        sources = [random.choice(recent)]
    if key == "divide" and sources[1:]:  # A divisor of zero is the user's to avoid.
        project, sources[1] = add(project, ("clip", {"lowest": 0.5}), sources[1])
    return add(project, (key, random_settings(random, key)), *sources)


def random_field(random):
    """Plain values, a series, texts of different lengths, or the nodes of graphs."""
    kind = random.choice(["grid", "grid", "steps", "text", "nodes"])
    length, width = random.randint(2, 7), random.choice([2, 4, 6])
    options = {
        "grid": {"shape": random_shape(random)},
        "steps": {"shape": (length, width), "layout": "steps"},
        "text": {"shape": (length,), "layout": "steps", "vocabulary": 9, "padded": True},
        "nodes": {"shape": (width,), "layout": "nodes"},
    }
    return DataField(name="x", role="input", **options[kind])


def start(random, key=None, field=None):
    """A network that is ready for the layer `key`."""
    if key in ON_EDGES:
        field = DataField(name="x", role="input", shape=(random.choice([1, 4]),), layout="nodes")
    field, project = field or random_field(random), sketch((1,))
    project = project.replace(data_schema=project.data_schema.with_field(field))
    project, last = add(project, "input")
    if field.vocabulary and key == "embedding":
        return project
    if field.vocabulary:
        project, last = add(project, ("embedding", {"features": 4}), last)
    project, last = add(project, "tanh", last)
    if key in ON_EDGES:
        return add(project, "gather", last)[0]
    is_flat = len(field.shape) == 1 and not field.vocabulary
    if is_flat and (key == "vote" or random.random() < 0.3):
        project, last = add(project, ("ensemble", {"members": 3}), last)
    return project


def finish(project):
    """Lead every loose end to one Output."""
    wired = {(wire.source, wire.source_port) for wire in project.graph.wires}
    flat = []
    for socket in [each for each in sockets(project) if each not in wired]:
        given = analyse(project).steps[socket[0]].outputs[socket[1]]
        project, node_id = add(project, "global_pool" if given.padding else "flatten", socket)
        if given.per_edge:
            project, nodes = add(project, "input")
            project, node_id = add(project, "aggregate", node_id, nodes)
        if given.per_node:
            project, node_id = add(project, "graph_pool", node_id)
        flat.append(node_id)
    project, last = add(project, "concatenate", *flat) if flat[1:] else (project, flat[0])
    project, last = add(project, linear(), last)
    return add(project, "output", last)[0]


def random_network(random, size=8, field=None):
    project = start(random, field=field)
    while len(project.graph.nodes) < size:
        grown, node_id = add_random(random, project, random.choice(INNER_LAYERS))
        step = analyse(grown).steps.get(node_id)
        if step and step.plan.output.size < 5000:
            project = grown
    return finish(project)


def grouped_at_random(random, project):
    """With some of its nodes, which need not be neighbours, made a block."""
    analysis = analyse(project)
    inner = [i for i, step in analysis.steps.items() if step.wires and step.outputs]
    while True:
        chosen = random.sample(inner, random.randint(1, min(5, len(inner))))
        with suppress(UserError):
            return grouping.group(project, analysis, set(chosen))[0]


def looped(random):
    """A random network with a random block in it, whose inputs are read as a Loop reads them."""
    while True:
        project = grouped_at_random(random, random_network(random, size=7))
        ((name, block),) = project.blocks.items()
        exits = list(block.ports(EXIT))
        changes = {}
        for node_id in block.ports(ENTRY):
            reads = random.choice(["the whole", "each step", "a state"])
            changes[node_id] = {"settings": {"reads": reads}}
            if reads == "a state":
                changes[random.choice(exits)] = {"settings": {"becomes": node_id}}
        project = within(name, partial(edits.change_nodes, changes=changes), project)
        settings = {"steps": 3, "gives": random.choice(["last step", "every step"])}
        project = edits.set_settings(project, "block1", settings)
        if not analyse(project).errors:
            return project
