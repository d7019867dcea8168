"""What the canvas and the gradients show of answers, of noise and of layers that are dead."""

import numpy as np
import torch

from layerloom.inspection.views import OVERVIEW
from layerloom.project.document import Project
from layerloom.workflows.reviewing import reopen
from tests.core.test_probes import Trained, close, same_data
from tests.helpers import chain, data_at, linear


def test_an_outputs_thumbnail_names_its_likeliest_classes(tmp_path, pictures):
    made = Trained(chain(Project(data=data_at(pictures)), "flatten", linear()), tmp_path)
    shares = (
        made.probed.module.eval().predict(made.x[5:6].float())[0].detach().sort(descending=True)
    )
    overview = made.read(OVERVIEW, sample=5, paths=frozenset(["output1"]))
    names = [("boot", "shirt", "trousers")[each] for each in shares.indices]
    lines = [f"{name} {share:.0%}" for name, share in zip(names, shares.values, strict=True)]
    assert overview.captions == {"output1": lines}
    bars = overview.thumbnails["output1"]
    close((bars[8::16] != bars[0, 0]).any(axis=2).mean(axis=1), shares.values, 0.03)


def test_a_denoiser_is_shown_and_scored_with_the_same_noise_each_time(tmp_path, pictures):
    layers = ("masking_noise", {"rate": 0.5}), "flatten", linear(8), linear(784), "reshape"
    project = chain(Project(data=data_at(pictures)), *layers, ("output", {"target": "image"}))
    made, state = Trained(project, tmp_path), torch.get_rng_state()
    shown = made.read(OVERVIEW, paths=frozenset(["input1", "noise1", "output1"])).thumbnails
    clean, noisy, drawn = (shown[each][..., 0] for each in ("input1", "noise1", "output1"))
    assert 0.4 < (noisy != clean).mean() < 0.6 and torch.equal(state, torch.get_rng_state())
    expected = made.probed.module.predict(torch.tensor(noisy).float()[None, None])
    close(drawn, expected[0, 0].clamp(0, 255), 8)  # The thumbnail's pixels are rounded.
    assert reopen(made.run).evaluation.scores() == made.run.report().metrics["test"]


def test_a_gradient_of_zero_has_no_bar_and_each_dead_layer_is_marked(tmp_path):
    dead = "linear", {"units": 4, "bias_start": -10}
    made = Trained(same_data("xor", dead, "relu", dead, "relu", linear()), tmp_path, epochs=3)
    chart = made.read("gradients")
    assert chart.y.names == ("linear1: 0", "linear2: 0", "linear3")
    assert np.array_equal(chart.series[0].y, [2]) and chart.x.limits[0] > 1e-6
    found = [each.node for each in made.run.report().findings if each.kind == "dead units"]
    assert found == ["relu1", "relu2"]
