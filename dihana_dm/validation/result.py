"""The result of `check`, with its output formats."""

from typing import Any

from dihana_dm.validation.findings import Finding, Findings, TurnLocation
from dihana_dm.validation.report import format_report


class CheckResult(Findings):
    """The findings of `check`. Printing the result gives the text report."""

    def to_json(self) -> dict[str, Any]:
        """Return the statistics and findings, as `dihana-dm check --json` prints them."""
        categories = {
            category: [self._encode_finding(finding) for finding in findings]
            for category, findings in self.by_category.items()
        }
        task = {"name": self.task.name, "inferred": self.task.inferred}
        return {"corpus": self.statistics, "task": task, "guard": self.guard, **categories}

    def __repr__(self) -> str:
        return format_report(self)

    def _encode_finding(self, finding: Finding) -> dict[str, Any]:
        cases = {
            case: [self._encode_location(location) for location in locations]
            for case, locations in finding.cases.items()
        }
        return {"what": finding.description, "turns": finding.turn_count, "cases": cases}

    def _encode_location(self, location: TurnLocation) -> dict[str, Any]:
        dialog = self.corpus[location.dialog_index]
        return {
            "file": dialog.file,
            "line": dialog.turns[location.turn_index].line or dialog.line or None,
            "dialog": dialog.id or None,
            "turn": location.turn_index + 1,
        }
