"""New projects: a template, a network that suits the user's data, or a template fitted to it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from layerloom.analysis.analyse import analyse
from layerloom.data.builtin.downloads import download
from layerloom.data.builtin.origins import describe_origin, download_of
from layerloom.data.dataset import Dataset, pinned
from layerloom.data.kinds.base import noun_for
from layerloom.data.kinds.table.choices import column_meant
from layerloom.project.data_settings import Augmentation, DataSettings, FileOrigin, Split, Task
from layerloom.project.document import Project
from layerloom.runtime.base.errors import UserError, listed
from layerloom.workflows.fitting import data_at, origin_named, with_data
from layerloom.workflows.generating import for_as_long, generator_for, makes_samples, template_for
from layerloom.workflows.language import encoder_or, with_own_vocabulary
from layerloom.workflows.photos import pretrained_or
from layerloom.workflows.suggesting import project_for
from layerloom.workflows.templates import load_template, without_notes

Adjust = Callable[[DataSettings], DataSettings]  # applies what the user has typed

_MOST_FIXES = 12


def new_project(
    template: str | None,
    data: Path | None,
    targets: Sequence[str] = (),
    task: Task | None = None,
    adjust: Adjust | None = None,
) -> Project:
    project = load_template(template) if template else None
    if data:
        settings = data_at(origin_named(data), project)
    elif targets or task or adjust:
        if not (project and project.data):
            raise UserError("That option needs data. Give --data or --template as well.")
        settings = project.data
    else:
        return project or Project()
    if targets and settings.task == "reconstruct":
        settings = settings.replace(task="auto")
    settings = settings.replace(
        targets=tuple(targets) or settings.targets,
        guessed_targets=() if targets else settings.guessed_targets,
        task=task or settings.task,
    )
    if task == "generate" and project and analyse(project).reconstructs:
        settings = settings.replace(task="reconstruct")  # That is how an autoencoder learns to.
    if name := download_of(settings.origin):
        download(name)
    settings, dataset = _loaded(adjust(settings) if adjust else settings, project)
    if adjust:
        _require_columns(settings, dataset)
    if project is None:
        return _suggested(settings, dataset, adjust)
    if settings.text.encoder not in ("auto", "none"):
        raise UserError("A template has no pretrained encoder. Leave out one of the two.")
    if (wanted := noun_for(project.data_schema)) != (given := noun_for(dataset.schema)):
        raise _misfit(project, f"it reads {wanted}, not {given}.")
    if template and data and makes_samples(project):
        project = for_as_long(load_template(template_for(template, dataset)), dataset)
    project = without_notes(project) if data else project
    return _repaired(with_data(project, pinned(settings, dataset), dataset.schema))


def suggested_project(settings: DataSettings) -> Project:
    """A network and a recipe of our choosing."""
    return _suggested(*_loaded(with_own_vocabulary(settings), None))


def _suggested(settings: DataSettings, dataset: Dataset, adjust: Adjust | None = None) -> Project:
    title = describe_origin(settings.origin)
    title = Path(title).stem if isinstance(settings.origin, FileOrigin) else title
    if settings.task == "generate" and not dataset.schema.continues_text:
        project = with_data(generator_for(dataset), pinned(settings, dataset), dataset.schema)
        return _repaired(project).replace(title=title)
    untrained = partial(_from_scratch, settings, dataset, adjust)
    for_texts = partial(encoder_or, untrained, settings, dataset)
    return pretrained_or(for_texts, settings, dataset).replace(title=title)


def _from_scratch(settings: DataSettings, dataset: Dataset, adjust: Adjust | None) -> Project:
    """What was typed overrules what is suggested, even if it equals the default."""
    suggestion = dataset.kind.suggest(dataset)
    if suggestion.validation and settings.split.validation == Split().validation:
        split = settings.split.changed(validation=suggestion.validation)
        split = adjust(settings.replace(split=split)).split if adjust else split
        settings, dataset = _loaded(settings.replace(split=split), None)
        suggestion = dataset.kind.suggest(dataset)
    augmented = settings.replace(augmentation=suggestion.augmentation)
    if adjust:
        settings = settings.replace(augmentation=adjust(augmented).augmentation)
    elif settings.augmentation == Augmentation():
        settings = augmented
    return _repaired(
        with_data(project_for(suggestion, dataset), pinned(settings, dataset), dataset.schema)
    )


def _loaded(settings: DataSettings, project: Project | None) -> tuple[DataSettings, Dataset]:
    from layerloom.data.loading import load_dataset  # The window opens without DuckDB.

    dataset = load_dataset(settings)
    prose = [each.name for each in dataset.columns if each.is_prose]
    wants_text = project and project.data_schema.fields[0].padded
    if prose and wants_text and not dataset.schema.fields[0].padded:
        settings = settings.replace(roles={**settings.roles, prose[0]: "text"})
        dataset = load_dataset(settings)
    return settings, dataset


def _require_columns(settings: DataSettings, dataset: Dataset) -> None:
    names = [each.name for each in dataset.columns]
    if absent := [
        name for name in (*settings.roles, *settings.columns) if not column_meant(name, names)
    ]:
        raise UserError(f"There is no column {listed(absent)}. The columns are {listed(names)}.")


def _repaired(project: Project) -> Project:
    """Apply the fixes that analysis offers, such as a Resize for images of an odd size."""
    for _ in range(_MOST_FIXES):
        errors = analyse(project).errors
        if not errors:
            return project
        if not errors[0].fix:
            break
        project = errors[0].fix.apply(project)
    raise _misfit(project, errors[0].message)


def _misfit(project: Project, reason: str) -> UserError:
    return UserError(
        f"The template {project.title} does not fit this data: {reason} Leave out the template to "
        "get a network that does."
    )
