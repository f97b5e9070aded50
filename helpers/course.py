"""Where the course's notebooks are, in a checkout and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).parent
ROOT = PACKAGE / "_course" if (PACKAGE / "_course").is_dir() else PACKAGE.parent
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
"""The key under which a notebook keeps a live widget."""


def notebooks(root: Path, folder: str) -> list[Path]:
    """The notebooks in `lectures`, `exercises` or `solutions`, in teaching order."""
    return sorted((root / folder).glob("*.ipynb"))


def checks_folder(root: Path) -> Path:
    return root / "exercises" / "checks"
