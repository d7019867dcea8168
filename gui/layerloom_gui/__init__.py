"""The Layerloom window. Model, data and metric logic belong in the core."""

import os

# Other Qt bindings may be installed too, and these libraries would take the first they find.
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
os.environ["QT_API"] = "pyside6"
