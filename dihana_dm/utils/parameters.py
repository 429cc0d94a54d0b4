"""scikit-learn's parameter conventions, without importing scikit-learn."""

from typing import Any, Self

from dihana_dm.errors import InputError
from dihana_dm.utils.validation import suggest_name

_SEPARATOR = "__"
_MAX_REPR_LENGTH = 120


class Configurable:
    """Provides `get_params`, `set_params`, a `repr` and support for `sklearn.base.clone`.

    A subclass stores each constructor argument in an attribute of the same name, or overrides
    `_get_arguments` and `_get_default_arguments`.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments.

        Args:
            deep: Whether to add the parameters of each argument, as `argument__parameter`.
        """
        parameters = self._get_arguments()
        for name, value in list(parameters.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                nested = value.get_params().items()
                parameters |= {f"{name}{_SEPARATOR}{key}": item for key, item in nested}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Replace constructor arguments, or their own parameters as `argument__parameter`.

        Returns:
            This object, which must then be fitted again.

        Raises:
            InputError: If a name is unknown or a value is invalid. The object is then unchanged.
        """
        nested = {key: value for key, value in parameters.items() if _SEPARATOR in key}
        direct = {key: value for key, value in parameters.items() if key not in nested}
        _validate_names(direct, self._get_arguments())
        # The constructor validates the arguments, and converts names to objects.
        updated = type(self)(**self._get_arguments() | direct)
        if nested:
            _validate_names(nested, updated.get_params())
            arguments = updated.__sklearn_clone__()._get_arguments()
            for key, value in nested.items():
                name, _, nested_name = key.partition(_SEPARATOR)
                arguments[name].set_params(**{nested_name: value})
            updated = type(self)(**arguments)
        self.__dict__ = vars(updated)
        return self

    def __sklearn_clone__(self) -> Self:
        """Return an unfitted object with equal parameters, which `sklearn.base.clone` calls."""
        arguments = self._get_arguments()
        for name, value in arguments.items():
            if hasattr(value, "__sklearn_clone__") and not isinstance(value, type):
                arguments[name] = value.__sklearn_clone__()
        return type(self)(**arguments)

    def __repr__(self) -> str:
        defaults = self._get_default_arguments()
        arguments = (
            f"{name}={_format_argument(value)}"
            for name, value in self._get_arguments().items()
            if name not in defaults or repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _get_arguments(self) -> dict[str, Any]:
        parameters = _get_constructor_parameters(type(self))
        return {entry.name: getattr(self, entry.name, entry.default) for entry in parameters}

    def _get_default_arguments(self) -> dict[str, Any]:
        return {entry.name: entry.default for entry in _get_constructor_parameters(type(self))}


def _get_constructor_parameters(cls: type) -> list[Any]:
    from annotationlib import Format
    from inspect import signature

    # Some annotations name types that are imported only for type checking.
    parameters = signature(cls, annotation_format=Format.FORWARDREF).parameters.values()
    return [
        entry for entry in parameters if entry.kind not in (entry.VAR_POSITIONAL, entry.VAR_KEYWORD)
    ]


def _format_argument(value: object) -> str:
    text = repr(value)
    # The default repr is only a module path and a memory address.
    is_informative = type(value).__repr__ is not object.__repr__ and len(text) <= _MAX_REPR_LENGTH
    return text if is_informative else f"{type(value).__name__}(...)"


def _validate_names(parameters: dict[str, Any], known: dict[str, Any]) -> None:
    for name in parameters:
        if name not in known:
            raise InputError(f"unknown parameter {name!r}{suggest_name(name, known)}")
