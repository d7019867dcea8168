"""A few photos teach little, so a network for them starts from one that was trained on many."""

from collections.abc import Callable

from layerloom.analysis.analyse import analyse
from layerloom.data.dataset import Dataset, pinned
from layerloom.data.pretrained import locate_weights, needs_download
from layerloom.project.data_settings import DataSettings, FileOrigin
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError
from layerloom.workflows.drawing import with_remark
from layerloom.workflows.fitting import with_data
from layerloom.workflows.pretrained import pretrained_network

_CHOICES = "dinov2", "resnet50", "resnet18"  # A later one serves only if it needs no download.
_SIDES = 224, 168, 140, 112, 84  # each a whole number of patches
_SMALL_SIDE = 112  # Enlarging small images further gains nothing.
_WORK = 12 * 10**12  # multiply-adds, which take two processor cores a few minutes
_MOST_PHOTOS, _HEAD_STEPS, _FEWEST_EPOCHS = 100_000, 2000, 5
_SMALL_CNN = "a small CNN, which learns less from few photos"


def pretrained_or(
    otherwise: Callable[[], Project], settings: DataSettings, dataset: Dataset
) -> Project:
    """A pretrained network if the data is photos in classes."""
    from layerloom.data.loading import load_dataset  # The window opens without DuckDB.

    count, problem = sum(map(len, dataset.splits)), None
    for name in _CHOICES if count <= _MOST_PHOTOS and _are_photos(settings, dataset) else ():
        project = pretrained_network(name)
        if problem and needs_download(project.start_from):
            continue  # One refusal or wait is enough.
        try:
            locate_weights(project.start_from, f"Without them you get {_SMALL_CNN}.")
        except UserError as error:
            problem = problem or error
            continue
        size = settings.images.size
        size = (
            (side_for(project, count, dataset.facts.side),) * 2 if isinstance(size, str) else size
        )
        settings = settings.replace(images=settings.images.replace(size=size))
        dataset = load_dataset(settings)
        recipe = project.recipe
        epochs = max(_FEWEST_EPOCHS, _HEAD_STEPS * recipe.batch_for(count) // count)
        project = project.replace(recipe=recipe.changed(epochs=min(epochs, recipe.epochs)))
        remark = (
            f"{project.title}, with a new head that learns your classes. The rest is frozen "
            "until you fine-tune it."
        )
        return with_remark(remark, with_data(project, pinned(settings, dataset), dataset.schema))
    if problem is None:
        return otherwise()
    return with_remark(f"This is {_SMALL_CNN}. {problem}", otherwise())


def without_chosen_size(settings: DataSettings, suggested: Project | None) -> DataSettings:
    """The size that suited the pretrained network would keep masks from their full size."""
    chosen = suggested.data if suggested and suggested.start_from else None
    if chosen and chosen.images.size == settings.images.size:
        return settings.replace(images=settings.images.replace(size="auto"))
    return settings


def side_for(project: Project, count: int, stored_side: int) -> int:
    """The largest at which the frozen layers, which see each photo once, take a few minutes."""
    image = project.data_schema.fields[0]
    for side in _SIDES:
        schema = project.data_schema.with_field(image.replace(shape=(3, side, side)))
        work = count * analyse(project.replace(data_schema=schema)).multiply_adds
        if work <= _WORK and (side <= _SMALL_SIDE or 2 * stored_side > _SMALL_SIDE):
            break
    return side


def _are_photos(settings: DataSettings, dataset: Dataset) -> bool:
    return isinstance(settings.origin, FileOrigin) and dataset.kind.suggest(dataset).is_for_photos
