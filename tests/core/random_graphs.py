"""Seeded random networks over the whole registry, so that a new layer is covered unasked."""

from layerloom.analysis.analyse import analyse
from layerloom.layers import LAYERS
from tests.helpers import add, linear, sketch

INNER_LAYERS = [key for key, layer in LAYERS.items() if layer.inputs and layer.outputs]


def random_shape(random):
    return tuple(random.choice([1, 2, 3, 4, 6, 7, 9]) for _ in range(random.randint(1, 4)))


def random_settings(random, key):
    settings = {}
    for name, setting in LAYERS[key].described().items():
        options = [word for word in setting.words if word != "auto" or name == "stride"]
        if setting.kind == "integer":
            options += range(int(setting.low), int(setting.low) + 5)
        elif setting.kind == "number":
            options += [setting.low, min(setting.high, 0.5)]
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
    recent = sockets(project)[-4:]
    ports = LAYERS[key].inputs
    count = random.randint(2, 3) if ports[0].merges else len(ports)
    sources = [recent[-1], *random.sample(recent[:-1], min(count, len(recent)) - 1)]
    random.shuffle(sources)
    if count == 1 and random.random() < 0.3:
        sources = [random.choice(recent)]
    return add(project, (key, random_settings(random, key)), *sources)


def start(random):
    project, first = add(sketch(random_shape(random)), "input")
    return add(project, "tanh", first)[0]


def finish(project):
    """Lead every loose end to one Output."""
    wired = {(wire.source, wire.source_port) for wire in project.graph.wires}
    flat = []
    for socket in [each for each in sockets(project) if each not in wired]:
        project, node_id = add(project, "flatten", socket)
        flat.append(node_id)
    project, last = add(project, "concatenate", *flat) if flat[1:] else (project, flat[0])
    project, last = add(project, linear(), last)
    return add(project, "output", last)[0]


def random_network(random, size=8):
    project = start(random)
    while len(project.graph.nodes) < size:
        grown, node_id = add_random(random, project, random.choice(INNER_LAYERS))
        step = analyse(grown).steps.get(node_id)
        if step and step.plan.output.size < 5000:
            project = grown
    return finish(project)
