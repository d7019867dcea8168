"""Graphs written as a table: each node's name, its layer, and what feeds each of its ports."""

from layerloom.project.graph import Block, Graph, Node, Wire


def drawn(**rows):
    """A row is (type, settings, *feeds). A feed is "node" or "node.port", and goes to the port
    "in" unless it starts with another's name, as "context=encoder" does."""
    nodes, wires = [], []
    for name, (type, settings, *feeds) in rows.items():
        nodes.append(Node(id=name, type=type, name=name, settings=settings))
        for feed in feeds:
            port, _, source = feed.rpartition("=")
            source, _, start = source.partition(".")
            ports = {"source_port": start or "out", "target_port": port or "in"}
            wires.append(Wire(source=source, target=name, **ports))
    return Graph(nodes=tuple(nodes), wires=tuple(wires))


def drawn_block(**rows):
    return Block(graph=drawn(**rows))


def entry(reads="the whole", **settings):
    return "block_input", {"reads": reads, **settings}


def exit_from(feed, becomes=""):
    return "block_output", {"becomes": becomes}, feed
