"""Templates, sample data, the icon and the scripts that go into Python exports."""

from pathlib import Path

FOLDER = Path(__file__).parent
