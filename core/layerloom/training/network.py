"""Run generated source to get a module. There is no other interpreter of graphs."""

import linecache
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from layerloom.analysis.analyse import analyse
from layerloom.analysis.result import Analysis
from layerloom.codegen.generate import ModelSource, generate
from layerloom.data.dataset import Dataset
from layerloom.project.document import Project
from layerloom.runtime.model.calling import as_arguments, set_buffers
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.scaling import fit_scaling
from layerloom.runtime.model.signature import Signature
from layerloom.training.custom_package import custom_classes, custom_package
from layerloom.training.starting_weights import Start, starting_weights


@dataclass
class Network:
    project: Project
    analysis: Analysis
    source: ModelSource
    module: nn.Module
    namespace: dict[str, Any]
    encoding: Encoding | None = None  # None for a sketch, which has no data
    trained: bool = False
    obstacle: str = ""  # why its steps could not be traced, if they could not
    start: Start | None = None  # what it took from the project's first weights

    @property
    def signature(self) -> Signature:
        return self.source.signature

    def tap(self, inputs: list[Tensor]) -> dict[str, Tensor]:
        """What each node gives for these inputs, by id."""
        values = self.namespace["taps"](self.module, *as_arguments(inputs))
        return dict(zip(self.source.tapped_nodes, values, strict=True))


def compiled(analysis: Analysis, title: str) -> tuple[ModelSource, dict[str, Any]]:
    """The source, and what running it defines."""
    source = generate(analysis, title)
    text, filename = f"{source.text}\n\n{source.tapped}\n", f"<model {source.class_name}>"
    # Lets a traceback show the generated line.
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    namespace: dict[str, Any] = {"__name__": "model"}
    with custom_package(custom_classes(analysis)):
        exec(compile(text, filename, "exec"), namespace)
    return source, namespace


def build_network(
    project: Project, dataset: Dataset | None = None, *, blank: bool = False
) -> Network:
    """The network before training, seeded by the recipe, with its scaling fitted to the data.

    `blank` leaves out the project's first weights, for a caller that has others.
    """
    if dataset:
        project = project.replace(data_schema=dataset.schema)
    analysis = analyse(project)
    source, namespace = compiled(analysis, project.title)
    with custom_package(custom_classes(analysis)):
        torch.manual_seed(project.recipe.seed)
        network = Network(project, analysis, source, namespace[source.class_name](), namespace)
    if dataset:
        network.encoding = dataset.encoding
        scaling = fit_scaling(
            source.signature, dataset.encoding, dataset.fields, dataset.splits.train
        )
        set_buffers(network.module, scaling)
        for encoder in dataset.encoding.inputs:
            encoder.start(network.module, source.signature, dataset.fields, dataset.splits.train)
    if project.start_from and not blank:
        network.start = starting_weights(project.start_from, source, network.module)
        network.module.load_state_dict(network.start.weights, strict=False)
    return network
