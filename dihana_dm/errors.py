"""The errors that the library raises on purpose. Each message is written to be shown as it is."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from types import ModuleType


class DihanaError(Exception):
    """An error that the user can correct. The message states the cause and its location."""


class InputError(DihanaError, ValueError):
    """A turn, label, task, corpus or option is not valid."""


class ModelError(DihanaError, ValueError):
    """A model cannot be saved or opened, or a manager has none yet."""


class StateError(DihanaError, ValueError):
    """A conversation's state is damaged, belongs to another model, or has ended."""


class ActionError(DihanaError):
    """Raised by an action's function to report that the transaction did not take effect.

    Args:
        message: The cause, such as `"fully booked"`.
        alternatives: Argument values that would succeed, best first: `[{"time": "20:30"}]`.
    """

    def __init__(
        self, message: str = "", alternatives: Iterable[Mapping[str, object]] = ()
    ) -> None:
        super().__init__(message)
        self.alternatives = list(alternatives)


class MissingActionWarning(UserWarning):
    """A call starts although one of the task's transactions has no function."""


class RasaImportWarning(UserWarning):
    """A part of a Rasa project is not carried over. The message starts with its file and line."""


class BackendError(DihanaError):
    """A database cannot be reached or read. The conversation's state is unchanged."""


class MissingExtraError(DihanaError, ImportError):
    """An optional dependency is not installed."""


def import_optional(module: str, extra: str) -> ModuleType:
    """Import an optional dependency.

    Args:
        module: The name of the module.
        extra: The extra of dihana-dm that installs `module`.

    Returns:
        The imported module.

    Raises:
        MissingExtraError: `module` is not installed. The one-line message states how to get it.
    """
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        install_step = f'run pip install ".[{extra}]" in your copy of dihana-dm'
        if module == "pynini":
            raise MissingExtraError(_format_pynini_message(install_step)) from error
        raise MissingExtraError(f"this needs {module}: {install_step}") from error


def _format_pynini_message(install_step: str) -> str:
    import platform  # deferred, because every process imports this module

    python_version = platform.python_version().rpartition(".")[0]
    current_platform = f"{platform.system()} {platform.machine()} with Python {python_version}"
    supported_platform = "Linux x86_64 with Python 3.14"  # as in the fst extra's marker
    if current_platform == supported_platform:
        return f"this needs pynini, which is not installed on {current_platform}: {install_step}"
    return (
        f"this needs pynini, which has no wheel for {current_platform}: "
        f"on {supported_platform}, {install_step}; a model saved there runs here"
    )
