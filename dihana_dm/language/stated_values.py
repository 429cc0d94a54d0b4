"""The values that the system has stated in a call, to which "that one" may refer.

They are conversation variables, which are recorded only after an NLU has asked for them.
"""

from collections.abc import Container, Mapping

from dihana_dm.dialog.frozen import FrozenDict, freeze_mapping

STATED_VALUE_PREFIX = "stated:"
"""The start of their variables' names. As a name by itself, it switches the recording on."""


def request_stated_values(variables: Mapping[str, str]) -> dict[str, str]:
    """Return `variables` with the recording of stated values switched on."""
    return {**variables, STATED_VALUE_PREFIX: "on"}


def add_stated_values(
    variables: Mapping[str, str], values: Mapping[str, str], attributes: Container[str]
) -> FrozenDict[str]:
    """Return `variables` with `values` as the latest stated value of each of `attributes`."""
    stated = {STATED_VALUE_PREFIX + name: values[name] for name in values if name in attributes}
    return freeze_mapping({**variables, **stated})


def get_stated_values(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the latest stated value of each attribute in `variables`."""
    return {
        name.removeprefix(STATED_VALUE_PREFIX): value
        for name, value in variables.items()
        if name.startswith(STATED_VALUE_PREFIX) and name != STATED_VALUE_PREFIX
    }
