"""The conversation variables that an NLU sets for one turn, whichever answer the policy selects."""

from dihana_dm.dialog.frozen import FrozenDict, freeze_mapping

NOTICE = "notice"
"""The variable that holds the sentences which the next answer must start with."""
ON_TOPIC = "on-topic"
"""The variable that is set if the NLU's evidence overrules the policy's out-of-domain detector."""


def remove_notice(variables: FrozenDict[str]) -> FrozenDict[str]:
    """Return `variables` without `NOTICE`."""
    return _remove_variables(variables, NOTICE) if NOTICE in variables else variables


def remove_turn_variables(variables: FrozenDict[str]) -> FrozenDict[str]:
    """Return `variables` without `NOTICE` and `ON_TOPIC`, which expire with the answer."""
    if NOTICE in variables or ON_TOPIC in variables:
        return _remove_variables(variables, NOTICE, ON_TOPIC)
    return variables


def _remove_variables(variables: FrozenDict[str], *names: str) -> FrozenDict[str]:
    return freeze_mapping({name: text for name, text in variables.items() if name not in names})
