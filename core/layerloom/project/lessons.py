"""Making and changing a lesson's variants."""

from collections.abc import Collection

from layerloom.project import edits
from layerloom.project.document import Project
from layerloom.project.graph import NOTE
from layerloom.project.recipe import Recipe
from layerloom.project.variants import Variant
from layerloom.runtime.base.errors import UserError


def keep_variant(project: Project, name: str, index: int | None = None) -> Project:
    """The present recipe and layers as a new variant, or in place of the one at `index`."""
    blank = Variant(name=_checked_name(project, name, index))
    kept = _pinned(blank, project, Recipe.described(), project.graph.by_id())
    bypassed = tuple(node.id for node in project.graph.nodes if node.bypassed)
    return _with_variant(project, index, kept.replace(without=bypassed))


def rename_variant(project: Project, index: int, name: str) -> Project:
    renamed = project.variants[index].replace(name=_checked_name(project, name, index))
    return _with_variant(project, index, renamed)


def remove_variant(project: Project, index: int) -> Project:
    return project.replace(variants=project.variants[:index] + project.variants[index + 1 :])


def adopt_variant(project: Project, index: int) -> Project:
    """Take on a variant's settings. Every variant still trains what it did before."""
    chosen = project.variants[index]
    ids = {*chosen.types, *chosen.settings, *chosen.without}
    others = (
        _pinned(each, edits.apply_variant(project, each), chosen.recipe, ids)
        for each in project.variants
    )
    return edits.apply_variant(project, chosen).replace(variants=tuple(others))


def differences(project: Project, variant: Variant) -> list[str]:
    """How what the variant trains differs from the present settings."""
    other = edits.apply_variant(project, variant)
    found = [
        f"{each.label.lower()} {getattr(other.recipe, name)}"
        for name, each in Recipe.described().items()
        if getattr(other.recipe, name) != getattr(project.recipe, name)
    ]
    for now, then in zip(project.graph.nodes, other.graph.nodes, strict=True):
        if then.bypassed != now.bypassed:
            found.append(f"{'without' if then.bypassed else 'with'} {now.name}")
        elif then.type != now.type:
            found.append(f"{now.name} as {then.type.replace('_', ' ')}")
        else:
            found += (
                f"{now.name} {name.replace('_', ' ')} {then.settings.get(name, 'default')}"
                for name in now.settings | then.settings
                if now.settings.get(name) != then.settings.get(name)
            )
    return found


def _pinned(
    variant: Variant, project: Project, recipe_names: Collection[str], ids: Collection[str]
) -> Variant:
    """The variant, holding these of the project's settings and nodes as they are."""
    recipe = project.recipe.model_dump(mode="json", include=set(recipe_names))
    nodes = [node for node in project.graph.nodes if node.id in ids and node.type != NOTE]
    bypassed = (node.id for node in nodes if node.bypassed and node.id not in variant.without)
    return variant.replace(
        recipe=variant.recipe | recipe,
        types=variant.types | {node.id: node.type for node in nodes},
        settings=variant.settings | {node.id: node.settings for node in nodes if node.settings},
        without=(*variant.without, *bypassed),
    )


def _with_variant(project: Project, index: int | None, variant: Variant) -> Project:
    variants, index = project.variants, len(project.variants) if index is None else index
    return project.replace(variants=(*variants[:index], variant, *variants[index + 1 :]))


def _checked_name(project: Project, name: str, index: int | None) -> str:
    if not (name := name.strip()):
        raise UserError("A variant needs a name.")
    for number, each in enumerate(project.variants):
        if number != index and each.name.casefold() == name.casefold():
            raise UserError(f"There is already a variant called {each.name}.")
    return name
