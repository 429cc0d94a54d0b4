"""Lookup of replaceable components by name."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value, suggest_name

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


class Named(Protocol):
    """A component that records the name under which it is registered."""

    name: str


class Registry[Component: Named]:
    """The factories of one kind of component: built-in, registered and installed ones.

    A factory takes no argument, and its module is imported when the name is first used.

    Args:
        parameter: The name of the parameter that selects the component, for error messages.
        protocol: The runtime-checkable protocol that a component implements.
        entry_point_group: The group in which installed packages declare their factories.
        built_in: The `module:attribute` path of each built-in name's factory.
    """

    def __init__(
        self, parameter: str, protocol: type, entry_point_group: str, built_in: Mapping[str, str]
    ) -> None:
        self.parameter, self.protocol = parameter, protocol
        self.entry_point_group = entry_point_group
        self._built_in = built_in
        self._registered: dict[str, Callable[[], object]] = {}

    def register(self, name: str, factory: Callable[[], object]) -> None:
        """Make `factory` available under `name` in this process.

        Raises:
            InputError: If `name` is a built-in name.
        """
        if (name := name.strip().lower()) in self._built_in:
            raise InputError(f"name must not be that of a built-in {self.parameter}, got {name!r}")
        self._registered[name] = factory

    def get_names(self) -> list[str]:
        """Return every available name, the built-in ones first."""
        return list(dict.fromkeys((*self._built_in, *self._registered, *self._get_entry_points())))

    def resolve_component(self, selection: object) -> Component:
        """Return a new component if `selection` is a name, or else `selection` as a component.

        Raises:
            InputError: If the name is unknown, or the object does not implement the protocol.
        """
        if not isinstance(selection, str):
            return self.adapt_object(selection)
        name = selection.strip().lower()
        component = self.adapt_object(self._get_factory(name)())
        component.name = name  # a factory may configure a class that has another name
        return component

    def adapt_object(self, instance: Any) -> Component:
        """Return `instance` as a component. A subclass may wrap objects of other protocols.

        Raises:
            InputError: If `instance` is a class, or does not implement the protocol.
        """
        if isinstance(instance, type):
            raise InputError(
                f"{self.parameter} must be an object, not a class: write {instance.__name__}()"
            )
        component: Component = instance
        if not isinstance(instance, self.protocol):
            raise InputError(
                f"{self.parameter} must be a registered name or an instance of "
                f"{self.protocol.__module__}.{self.protocol.__name__}, got {format_value(instance)}"
            )
        return component

    def get_implementation(self, component: Component) -> type:
        """Return the class that `component`'s name must identify."""
        return type(component)

    def validate_registered(self, component: Component) -> None:
        """Check that `component` can be created again from its name.

        Raises:
            InputError: If its name is unknown or identifies another class, as a subclass's may.
        """
        actual = self.get_implementation(component)
        remedy = f"give it a name of its own, with an entry point in {self.entry_point_group}"
        if not component.name:
            raise InputError(f"{self.parameter} {actual.__name__} has no name; {remedy}")
        registered = self.get_implementation(self.resolve_component(component.name))
        if registered is not actual:
            raise InputError(
                f"the name {component.name!r} stands for {registered.__name__}, "
                f"not {actual.__name__}; {remedy}"
            )

    def _get_factory(self, name: str) -> Any:
        if name in self._built_in:
            return resolve_name(self._built_in[name])
        if name in self._registered:
            return self._registered[name]
        if (entry_point := self._get_entry_points().get(name)) is None:
            suggestion = suggest_name(name, self.get_names())
            raise InputError(f"unknown {self.parameter} {format_value(name)}{suggestion}")
        try:
            return entry_point.load()
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"{self.parameter} {name!r} cannot be loaded from {entry_point.value}: {error}"
            ) from error

    def _get_entry_points(self) -> dict[str, EntryPoint]:
        from importlib.metadata import entry_points  # slow, and built-in names never need it

        return {entry.name.lower(): entry for entry in entry_points(group=self.entry_point_group)}
