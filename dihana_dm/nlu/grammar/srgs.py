"""Reads W3C SRGS XML into plain data, and rejects by name whatever is outside the subset.

Each rule becomes a tree of lists: `["sequence", child...]`, `["choice", child...]`,
`["repeat", min_count, max_count, child]`, or one of the steps that `CompiledRule` describes.
"""

import graphlib
from pathlib import Path
from typing import Any

from dihana_dm.errors import InputError
from dihana_dm.nlu.grammar.srgs_document import SrgsDocument, Tree

__all__ = ["Tree", "read_srgs"]

MAX_DEPTH = 50
MAX_STEPS = 1_000_000


def read_srgs(path: Path) -> dict[str, Any]:
    """Read the grammar at `path` and the files that it refers to.

    Returns:
        The name of the `root` rule, the words of each `meta` element, the tree of each of the
        `rules`, and the `language` tag, which is empty if the grammar declares none.

    Raises:
        InputError: If a file is unreadable, is outside the subset, or exceeds a limit.
    """
    main_document = SrgsDocument(path, {})
    root = main_document.prefix + main_document.get_root_rule()
    rules: dict[str, Tree] = {}
    dependencies: dict[str, set[str]] = {}
    pending_rules = [(main_document, name) for name in main_document.rule_elements]
    while pending_rules:
        document, name = pending_rules.pop()
        if (full_name := document.prefix + name) not in rules:
            rules[full_name], references = document.parse_rule(name)
            if _count_steps(rules[full_name]) > MAX_STEPS:
                cause = f"rule {name!r} unrolls to over {MAX_STEPS:,} steps; nest fewer repeats"
                raise document.create_error(document.rule_elements[name], cause)
            dependencies[full_name] = {other.prefix + rule for other, rule in references}
            pending_rules += references
    _validate_nesting(dependencies, path)
    return {
        "root": root,
        "meta": main_document.meta,
        "rules": rules,
        "language": main_document.language,
    }


def _count_steps(tree: Tree) -> int:
    match tree:
        case ["repeat", min_count, max_count, child]:
            return int(max_count or min_count + 1) * (1 + _count_steps(child))
        case ["sequence" | "choice", *children]:
            return sum(map(_count_steps, children))
    return 1


def _validate_nesting(dependencies: dict[str, set[str]], path: Path) -> None:
    depths: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(dependencies).static_order():
            depths[name] = 1 + max((depths[other] for other in dependencies[name]), default=0)
    except graphlib.CycleError as error:
        cycle = " > ".join(name.rpartition("#")[2] for name in reversed(error.args[1]))
        raise InputError(
            f"{path}: recursive rules are not supported ({cycle}); use repeat"
        ) from None
    if max(depths.values()) > MAX_DEPTH:
        raise InputError(f"{path}: rules refer to each other more than {MAX_DEPTH} deep")
