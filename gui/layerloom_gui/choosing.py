"""File dialogs that start where the user last was."""

from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QWidget

from layerloom.project.document import SUFFIX
from layerloom.runtime.base.files import is_writable

PROJECTS = f"Layerloom projects (*{SUFFIX})"
_TABLES = (
    "Tables, arrays and texts (*.csv *.tsv *.txt *.dat *.data *.gz *.xlsx *.xls *.ods *.parquet "
    "*.sdf *.smi *.graphml *.gml *.edges *.edgelist "
    "*.npy *.npz *.mat *.h5 *.hdf5 *.sav *.zsav *.dta *.sas7bdat *.xpt *.arff *.json *.jsonl)"
    ";;All files (*)"
)


def last_folder() -> Path:
    return Path(str(QSettings().value("folder", str(Path.home()))))


def typed_path(text: str) -> Path:
    path = Path(text.strip())
    # Path.expanduser alone would take a name such as ~draft.csv for someone's home.
    return last_folder() / (path.expanduser() if path.parts[:1] == ("~",) else path)


def writable_or_home(folder: Path) -> Path:
    return folder if is_writable(folder) else Path.home()


def choose_project(parent: QWidget) -> Path | None:
    return choose_file(
        parent, "Open a project", f"Layerloom projects (*{SUFFIX} *.zip);;All files (*)"
    )


def choose_table(parent: QWidget) -> Path | None:
    return choose_file(parent, "Choose a table or a text", _TABLES)


def choose_file(parent: QWidget, title: str, kinds: str = "") -> Path | None:
    return _remembered(QFileDialog.getOpenFileName(parent, title, str(last_folder()), kinds)[0])


def choose_folder(
    parent: QWidget, title: str = "Choose a folder of images, recordings, texts or graphs"
) -> Path | None:
    return _remembered(QFileDialog.getExistingDirectory(parent, title, str(last_folder())))


def choose_destination(
    parent: QWidget, title: str, suggestion: Path, kinds: str = ""
) -> Path | None:
    """The caller asks before replacing, since it may still add a suffix."""
    silent = QFileDialog.Option.DontConfirmOverwrite
    return _remembered(
        QFileDialog.getSaveFileName(parent, title, str(suggestion), kinds, options=silent)[0]
    )


def _remembered(chosen: str) -> Path | None:
    if not chosen:
        return None
    QSettings().setValue("folder", str(Path(chosen).parent))
    return Path(chosen)
