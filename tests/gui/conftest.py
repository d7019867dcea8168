import gc
import threading

import platformdirs
import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMessageBox

from layerloom_gui.application import configure
from layerloom_gui.window import Window
from tests.gui.user import User


@pytest.fixture(scope="package")
def application(qapp):
    configure(qapp)
    yield qapp
    gc.enable()


@pytest.fixture
def user(application, qtbot, tmp_path, monkeypatch):
    """Someone at a fresh window, with settings and unsaved runs kept within `tmp_path`."""
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(
        QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "config")
    )
    QSettings().setValue("folder", str(tmp_path))
    QSettings().setValue("device", "cpu")
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *_: tmp_path / "app-data")
    window = Window()
    window.showNormal()
    window.resize(1366, 768)
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    person = User(window, qtbot, monkeypatch)
    yield person
    person.answers = [QMessageBox.StandardButton.Discard, QMessageBox.StandardButton.Yes]
    assert window.close()
    window.deleteLater()
    qtbot.wait(1)
    assert not [each for each in threading.enumerate() if each.name.startswith("layerloom")]


@pytest.fixture
def xor(user):
    user.open_template("xor")
    return user
