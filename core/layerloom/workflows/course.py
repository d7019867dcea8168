"""The course: templates in teaching order, each with the steps that lead through it."""

import tomllib
from functools import cache

import layerloom_resources
from layerloom.project.document import Project
from layerloom.project.settings import Frozen
from layerloom.project.teaching import LessonStep
from layerloom.workflows.templates import load_template, without_notes


class Lesson(Frozen):
    title: str
    template: str
    steps: tuple[LessonStep, ...]

    def project(self) -> Project:
        """The steps take the place of the template's notes."""
        return without_notes(load_template(self.template)).replace(lesson=self.steps)


@cache
def course() -> list[Lesson]:
    text = (layerloom_resources.FOLDER / "course.toml").read_text(encoding="utf-8")
    return [Lesson.model_validate(each) for each in tomllib.loads(text)["lesson"]]
