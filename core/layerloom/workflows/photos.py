"""A few photos teach little, so a network for them starts from one that was trained on many."""

from collections.abc import Callable

from layerloom.data.dataset import Dataset, pinned
from layerloom.data.pretrained import locate_weights, needs_download
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError
from layerloom.workflows.drawing import with_remark
from layerloom.workflows.fitting import with_data
from layerloom.workflows.pretrained import pretrained_network
from layerloom.workflows.resnets import SIDE

# The most photos for each, which take a processor a few minutes.
_CHOICES = {"resnet50": 1500, "resnet18": 10_000}
_SMALL_CNN = "a small CNN, which learns less from few photos"


def pretrained_or(
    otherwise: Callable[[], Project], settings: DataSettings, dataset: Dataset
) -> Project:
    """A pretrained network if the data is a small set of photos in classes."""
    from layerloom.data.loading import load_dataset  # The window opens without DuckDB.

    count, problem = sum(map(len, dataset.splits)), None
    names = [name for name, most in _CHOICES.items() if count <= most]
    for name in names if names and _are_photos(settings, dataset) else ():
        project = pretrained_network(name)
        if problem and needs_download(project.start_from):
            continue  # One refusal or wait is enough.
        try:
            locate_weights(project.start_from, f"Without them you get {_SMALL_CNN}.")
        except UserError as error:
            problem = problem or error
            continue
        size = settings.images.size
        size = (SIDE, SIDE) if isinstance(size, str) else size
        settings = settings.replace(images=settings.images.replace(size=size))
        dataset = load_dataset(settings)
        remark = f"{project.title}, frozen, with a new head that learns your classes."
        return with_remark(remark, with_data(project, pinned(settings, dataset), dataset.schema))
    if problem is None:
        return otherwise()
    return with_remark(f"This is {_SMALL_CNN}. {problem}", otherwise())


def _are_photos(settings: DataSettings, dataset: Dataset) -> bool:
    return isinstance(settings.origin, FileOrigin) and dataset.kind.suggest(dataset).is_for_photos
