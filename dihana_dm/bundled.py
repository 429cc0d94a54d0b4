"""Where the data that ships with the package lies."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the data inside the package, and a checkout beside it.
_ROOT = _PACKAGE if (_PACKAGE / "corpora").is_dir() else _PACKAGE.parent

CORPORA = _ROOT / "corpora"
GRAMMARS = _ROOT / "grammars"
