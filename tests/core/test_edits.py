"""Edit distances, against the shortest path through the grid of both sequences."""

import networkx
import numpy as np
import pytest

from layerloom.scoring.edits import Edited


def shortest_path(one, other):
    grid = networkx.grid_2d_graph(len(one) + 1, len(other) + 1)
    for i, j in np.ndindex(len(one), len(other)):
        grid.add_edge((i, j), (i + 1, j + 1), weight=int(one[i] != other[j]))
    return networkx.dijkstra_path_length(grid, (0, 0), (len(one), len(other)))


def test_edit_distances_are_the_shortest_paths():
    random = np.random.default_rng(0)
    truth, written = (
        np.where(
            np.arange(n) < random.integers(n + 1, size=(200, 1)),
            random.integers(3, size=(200, n)),
            -1,
        )
        for n in (6, 8)
    )
    edits = [shortest_path(a[a >= 0], b[b >= 0]) for a, b in zip(truth, written, strict=True)]
    outcome = Edited.of(truth, written)
    assert outcome.edits.tolist() == edits
    assert outcome.scores() == pytest.approx(
        {
            "sequence_error": np.mean(np.array(edits) > 0),
            "token_error": sum(edits) / (truth >= 0).sum(),
        }
    )
