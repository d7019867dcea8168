"""Batching texts by length changes their order and their padding, and nothing else."""

import numpy as np
import pytest
import torch

from layerloom.data.loading import load_dataset
from layerloom.runs.folder import RunPlan
from layerloom.runtime.fit.like_lengths import LikeLengths
from layerloom.runtime.fit.splits import batch_sizes, epoch_order
from layerloom.runtime.model.calling import batch_loss
from layerloom.training.network import build_network
from layerloom.training.session import Session
from layerloom.workflows.templates import load_template

OF_TEXTS = (
    "text-lstm",
    "transformer",
    "tagger",
    "translate-lstm",
    "transliterate",
    "translate-transformer",
)


def epoch_of(name, seed=0):
    """The session, the rows in turn, and their batches: whole and trimmed."""
    project = load_template(name)
    dataset = load_dataset(project.data)
    network, training = build_network(project, dataset), dataset.splits.train
    session = Session(network, dataset, RunPlan(device="cpu", threads=1, step="plain"))
    lengths = LikeLengths(network.signature, dataset.encoding, dataset.fields, training)
    sizes = batch_sizes(len(training), 24)
    rows = lengths.order(epoch_order(training, seed, 0), sizes, seed, 0)
    trimmed = lengths.trimmed(session.batches.each(rows, sizes), rows, sizes)
    return session, rows, list(session.batches.each(rows, sizes)), list(trimmed)


@pytest.mark.parametrize("name", OF_TEXTS)
@torch.no_grad()
def test_each_sample_comes_once_and_has_the_loss_that_it_has_with_all_its_padding(name):
    session, rows, whole, trimmed = epoch_of(name)
    assert sorted(rows) == sorted(session.dataset.splits.train)
    model, signature = session.module.eval(), session.network.signature
    for pair in list(zip(whole, trimmed, strict=True))[-12:]:
        torch.testing.assert_close(*(batch_loss(model, signature, each) for each in pair))
    first = signature.inputs[0].name
    lengths = [each[first].shape[1] for each in trimmed]
    if name != "translate-transformer":  # Its texts all have one length.
        assert np.mean(lengths) < 0.9 * whole[0][first].shape[1] and lengths != sorted(lengths)
    assert sum(e[first].count_nonzero() for e in whole) == sum(
        e[first].count_nonzero() for e in trimmed
    )


def test_samples_meet_others_in_another_epoch():
    first, second = (
        set(map(frozenset, epoch_of("text-lstm", n)[1][:240].reshape(-1, 24))) for n in (0, 1)
    )
    assert not first & second


def test_data_without_texts_keeps_its_order_and_its_shape():
    session, rows, whole, trimmed = epoch_of("tabular-mlp")
    assert (rows == epoch_order(session.dataset.splits.train, 0, 0)).all()
    torch.testing.assert_close(trimmed, whole)
