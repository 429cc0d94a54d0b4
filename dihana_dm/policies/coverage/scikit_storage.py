"""Serializes estimators with skops, allowing no type that could execute arbitrary code."""

import re
from importlib import import_module
from typing import Any

from dihana_dm.errors import InputError, ModelError, import_optional

_ALLOWED_MODULES = re.compile(r"(sklearn|numpy|scipy)(\.\w+)*")
# These parts of the libraries run programs or read files, some of them on import.
_DENIED_NAMES = re.compile(r"__|test|build|distutils|f2py|externals|datasets|npyio|memmap|\.io\b")
# A function is executable code, so only scoring functions such as `chi2` are allowed.
_ALLOWED_FUNCTION_PREFIXES = ("sklearn.feature_selection.", "sklearn.metrics.")


def dump_estimators(estimators: object) -> bytes:
    """Return `estimators` in the skops format.

    Raises:
        ModelError: They cannot be serialized, or `load_estimators` would reject the result.
    """
    skops = import_optional("skops.io", "sklearn")
    try:
        content: bytes = skops.dumps(estimators)
        _validate_types(content)
    except (TypeError, InputError) as error:
        raise ModelError(f"the estimator cannot be saved: {error}") from error
    return content


def load_estimators(content: bytes) -> Any:
    """Return the estimators that `dump_estimators` serialized as `content`.

    Raises:
        InputError: `content` refers to an untrusted type or function.
    """
    return import_optional("skops.io", "sklearn").loads(content, trusted=_validate_types(content))


def _validate_types(content: bytes) -> list[str]:
    """Return the names in `content` beyond skops's defaults; raise if any is untrusted."""
    names: list[str] = import_optional("skops.io", "sklearn").get_untrusted_types(data=content)
    if untrusted_names := [name for name in names if not _is_trusted(name)]:
        raise InputError(
            "a model may contain only scikit-learn, numpy and scipy types, "
            f"got {', '.join(untrusted_names)}"
        )
    return names


def _is_trusted(name: str) -> bool:
    module, _, attribute = name.rpartition(".")
    if not _ALLOWED_MODULES.fullmatch(module) or _DENIED_NAMES.search(name):
        return False
    try:
        target = getattr(import_module(module), attribute)
    except ImportError, AttributeError:
        return False
    defining_module = getattr(target, "__module__", "")  # a module also exposes its imports
    return bool(_ALLOWED_MODULES.fullmatch(defining_module)) and (
        isinstance(target, type) or defining_module.startswith(_ALLOWED_FUNCTION_PREFIXES)
    )
