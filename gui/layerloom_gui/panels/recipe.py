"""The training settings."""

from layerloom.project.recipe import Recipe
from layerloom_gui.panels.first_weights import FirstWeights
from layerloom_gui.panels.form import Form
from layerloom_gui.panels.search_marks import SearchMarks
from layerloom_gui.panels.variants import VariantList
from layerloom_gui.state.editor import Editor
from layerloom_gui.state.training import Training
from layerloom_gui.widgets import STRETCH, Scroller, column, label


class RecipePanel(Scroller):
    def __init__(self, editor: Editor, training: Training) -> None:
        super().__init__()
        self._editor = editor
        self.form = Form(Recipe)
        SearchMarks(editor, self.form)
        note = "Changes apply to the next run."
        self.first_weights = FirstWeights(editor, training)
        self.variants = VariantList(editor)
        self.fill(
            column(
                self.form,
                self.first_weights,
                label(note, "muted", wrap=True),
                self.variants,
                STRETCH,
                margin=12,
            )
        )
        self.form.edited.connect(self._set)
        editor.changed.connect(self._refresh)

    def _refresh(self) -> None:
        recipe = self._editor.project.recipe
        self.form.show_values(dict(recipe))
        idle = [] if recipe.optimiser == "sgd" else ["momentum", "nesterov"]
        self.form.hide_settings(idle if "adam" in recipe.optimiser else [*idle, "adam_momentum"])

    def _set(self, name: str, value: object) -> None:
        project = self._editor.project
        changed = project.replace(recipe=project.recipe.changed(**{name: value}))
        self._editor.apply(f"change {Recipe.described()[name].label.lower()}", changed)
