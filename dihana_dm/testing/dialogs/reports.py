"""The results of dialog tests, for the terminal and as JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from textwrap import indent

from lxml import etree

from dihana_dm.testing.dialogs.runner import DialogResult, TurnResult

_XML_INVALID_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def format_failure(result: DialogResult) -> str:
    """Return the call in `result` up to its last failure, with expected and actual values.

    The first failing turn, which usually causes the others, is also explained.
    """
    failed_indices = [index for index, turn in enumerate(result.turns) if turn.mismatches]
    lines = []
    for index, turn in enumerate(result.turns[: max(failed_indices, default=-1) + 1]):
        lines.append(f"{index + 1}> {turn.case.user}")
        details = [turn.decision.text or str(turn.decision.answer)] if turn.decision else []
        details += [f"FAILED {mismatch}" for mismatch in turn.mismatches]
        if turn.decision and index == failed_indices[0]:
            details.append(indent(turn.decision.explain(), "| "))
        lines.append(indent("\n".join(details), "   "))
    return "\n".join(lines)


def format_results(results: Sequence[DialogResult]) -> str:
    """Return each failure in `results`, and the numbers of passed and failed tests."""
    failures = [result for result in results if not result.passed]
    sections = [
        f"FAILED {failure.case.location}\n{format_failure(failure)}" for failure in failures
    ]
    summary = f"{len(results) - len(failures)} passed, {len(failures)} failed"
    return "\n\n".join([*sections, summary])


def format_changes(baseline: Sequence[DialogResult], results: Sequence[DialogResult]) -> str:
    """Return what differs between the `baseline` results and the `results` of the same tests."""
    sections = []
    for old, new in zip(baseline, results, strict=True):
        lines = [
            line
            for number, turns in enumerate(zip_longest(old.turns, new.turns), 1)
            for line in _format_turn_changes(number, *turns)
        ]
        if lines:
            status = {(True, False): "BROKEN", (False, True): "FIXED"}.get(
                (old.passed, new.passed), "CHANGED"
            )
            sections.append("\n".join([f"{status} {new.case.location}", *lines]))
    summary = f"{len(sections)} of {len(results)} dialogs differ from the baseline"
    return "\n\n".join([*sections, summary])


def format_junit(results: Sequence[DialogResult]) -> bytes:
    """Return `results` as a JUnit XML document, with one test suite for each file."""
    root = etree.Element("testsuites", _count_results(results))
    for file, group in groupby(results, lambda result: result.case.file):
        suite_results = list(group)
        suite = etree.SubElement(root, "testsuite", _count_results(suite_results))
        suite.set("name", _escape_text(file))
        for result in suite_results:
            attributes = {"name": result.case.name, "classname": file, "file": file}
            attributes |= {"line": str(result.case.line), "time": f"{result.seconds:.3f}"}
            element = etree.SubElement(
                suite, "testcase", {key: _escape_text(text) for key, text in attributes.items()}
            )
            if mismatches := [str(entry) for turn in result.turns for entry in turn.mismatches]:
                failure = etree.SubElement(element, "failure", message=_escape_text(mismatches[0]))
                failure.text = _escape_text(format_failure(result))
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _format_turn_changes(
    number: int, old: TurnResult | None, new: TurnResult | None
) -> Iterator[str]:
    old_summary, new_summary = _summarize_turn(old), _summarize_turn(new)
    keys = [
        key for key in old_summary | new_summary if old_summary.get(key) != new_summary.get(key)
    ]
    if keys and (turn := new or old):
        yield f"{number}> {turn.case.user}"
    for key in keys:
        yield f"   {key}: was {old_summary.get(key)!r}, now {new_summary.get(key)!r}"


def _summarize_turn(turn: TurnResult | None) -> dict[str, object]:
    if turn is None or turn.decision is None:
        return {}
    decision = turn.decision
    values = {f"values.{name}": value for name, value in decision.values.items()}
    return {"answer": str(decision.answer), "text": decision.text, **values}


def _count_results(results: Sequence[DialogResult]) -> dict[str, str]:
    return {
        "tests": str(len(results)),
        "failures": str(sum(not result.passed for result in results)),
        "errors": "0",
        "time": f"{sum(result.seconds for result in results):.3f}",
    }


def _escape_text(text: str) -> str:
    return _XML_INVALID_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)
