"""Steps through a list of results, for grammars that declare `order`."""

import copy
from collections.abc import Iterable, Mapping

from dihana_dm.nlu.interpretation import Mention


def add_order_steps(
    mentions: dict[str, Mention], order_attributes: Iterable[str], current_values: Mapping[str, str]
) -> None:
    """Add a step to `mentions` for "later" or "earlier", if no hour is held to count from.

    After "the second one", "a later one" is then the third.

    Args:
        mentions: The mention of each attribute. It is updated in place.
        order_attributes: The attributes that hold a list position.
        current_values: The register's values.
    """
    for name, mention in list(mentions.items()):
        parts = mention.value
        if isinstance(parts, dict) and parts.keys() == {"bound"} and name not in current_values:
            step = copy.replace(mention, value={"step": -1 if parts["bound"] == "before" else 1})
            for attribute in order_attributes:
                if current_values.get(attribute, "all") != "all":
                    mentions.setdefault(attribute, step)
