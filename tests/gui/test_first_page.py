from PySide6.QtCore import QUrl
from PySide6.QtGui import QFileOpenEvent

from layerloom.storage.project_file import save_project
from layerloom.workflows.templates import load_template
from layerloom_gui.application import OpenedFiles
from layerloom_gui.welcome import TemplateCard
from tests.gui.user import text_in, visible


def test_templates_are_found_by_their_words(user):
    page = user.window.welcome
    everything = len(visible(page, TemplateCard))
    user.type_into(page.search, "Sound CNN", enter=False)
    (card,) = visible(page, TemplateCard)
    assert card.text() == "sound-cnn"
    user.type_into(page.search, "zebra", enter=False)
    assert not visible(page, TemplateCard) and "No template" in text_in(page)
    user.press("Lessons", page)
    assert len(visible(page, TemplateCard)) == everything
    assert not page.cards["one-neuron"].visibleRegion().isEmpty()
    user.type_into(page.search, "lenet", enter=False)
    user.click(visible(page, TemplateCard)[0])
    assert user.window.editor.project.title == load_template("lenet5").title


def test_a_lesson_is_found_by_its_title(user):
    user.type_into(user.window.welcome.search, "convolution lesson", enter=False)
    user.press("Lesson 8.  Convolution")
    assert user.editor.project.lesson


def test_a_project_that_the_system_hands_over_is_opened(user, application, tmp_path):
    save_project(load_template("xor"), path := tmp_path / "p.layerloom")
    application.installEventFilter(OpenedFiles(user.window))
    application.sendEvent(application, QFileOpenEvent(QUrl.fromLocalFile(path)))
    assert user.window.editor.path == path
