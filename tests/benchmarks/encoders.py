"""Frozen encoders beside `transformers`, on the same inputs; and again from the cache."""

import os
import tempfile
from statistics import median

import numpy as np
import torch
from transformers import AutoModel

from layerloom.workflows.sessions import open_session
from layerloom.workflows.starting import new_project
from tests.benchmarks.common import parser, seconds_of
from tests.helpers import SHARED

CASES = {
    "photos": ("facebook/dinov2-small", "images/flowers", 16),
    "texts": ("sentence-transformers/all-MiniLM-L6-v2", "text/banking77/test.csv", 32),
}


def ours(project, count):
    session = open_session(project, "cpu")
    rows = np.arange(count)
    batch = session.batch(rows)
    return seconds_of(batch.front.arguments, rows, batch)


@torch.inference_mode()
def theirs(model, values, size):
    """Texts are sorted by length and trimmed, as sentence-transformers does."""
    if values.dim() == 4:
        return [model(each.float() / 64 - 2) for each in values.split(size)]
    batches = values[(values != 0).sum(1).argsort(descending=True)].split(size)
    trimmed = (each[:, : (each[0] != 0).sum()] for each in batches)
    return [model((each - 1).clamp(min=0), attention_mask=each != 0) for each in trimmed]


def main():
    options = parser(__doc__)
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--photos", type=int, default=64)
    options = options.parse_args()
    for case, (name, data, size) in CASES.items():
        project = new_project(None, SHARED / data)
        session = open_session(project, "cpu")
        values = session.dataset.fields[session.network.signature.inputs[0].field]
        values = torch.from_numpy(np.array(values[: options.photos if case == "photos" else None]))
        model, rounds = AutoModel.from_pretrained(name).eval(), []
        for _ in range(options.rounds):
            with tempfile.TemporaryDirectory() as cache:
                os.environ["LAYERLOOM_CACHE"] = cache
                first, again = ours(project, len(values)), ours(project, len(values))
            rounds.append((first, again, seconds_of(theirs, model, values, size)))
        first, again, peer = map(median, zip(*rounds, strict=True))
        print(
            f"{len(values):,} {case}: {first:.2f} s, {peer / first:.2f}× transformers; "
            f"{again:.2f} s from the cache"
        )
        del os.environ["LAYERLOOM_CACHE"]


if __name__ == "__main__":
    main()
