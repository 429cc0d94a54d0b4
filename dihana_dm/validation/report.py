"""The text report of a corpus check."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from dihana_dm.utils.terminal import escape_control_codes, render_text
from dihana_dm.validation.findings import MAX_RARE_ANSWER_COUNT, Finding, Findings, TurnLocation

_TITLES = {
    "misspellings": "Likely misspelt names",
    "conflicts": "Situations with conflicting answers",
    "incoherent": "Answers that break a coherence rule",
    "rare_answers": f"Answers with at most {MAX_RARE_ANSWER_COUNT} examples",
    "duplicates": "Dialogs that occur more than once",
}
# Default limits on findings per category, cases per finding and locations per case.
_MAX_FINDINGS = {
    "misspellings": 20,
    "conflicts": 5,
    "incoherent": 12,
    "rare_answers": 10,
    "duplicates": 5,
}
_MAX_CASES, _MAX_LOCATIONS = 3, 2


def format_report(findings: Findings, show_all: bool = False, styled: bool = False) -> str:
    """Return the report for `findings`: untruncated if `show_all`, with ANSI codes if `styled`."""
    return render_text(*_ReportFormatter(findings, show_all).iter_sections(), styled=styled)


class _ReportFormatter:
    def __init__(self, findings: Findings, show_all: bool) -> None:
        self._findings, self._show_all = findings, show_all
        ids = {dialog.id for dialog in findings.corpus} - {""}
        self._has_unique_ids = len(ids) == len(findings.corpus)
        self._has_multiple_files = len(findings.corpus.files) > 1

    def iter_sections(self) -> Iterator[RenderableType]:
        yield Text(escape_control_codes(self._findings.corpus.name), "bold")
        yield "\n".join(self._format_statistics())
        yield Text("\nThe guard's rules in these logs", "bold")
        yield "\n".join(self._format_guard())
        for category, findings in self._findings.by_category.items():
            turn_count = sum(finding.turn_count for finding in findings)
            count = f"{turn_count:,}" if category == "incoherent" else f"{len(findings):,}"
            yield Text(f"\n{_TITLES[category]}: {count if findings else 'none'}", "bold")
            listed = findings[: self._get_limit(_MAX_FINDINGS[category])]
            lines = [line for finding in listed for line in self._format_finding(finding)]
            if len(findings) > len(listed):
                lines.append(f"  and {len(findings) - len(listed):,} more; --all lists them")
            if lines:
                yield "\n".join(lines)

    def _format_statistics(self) -> Iterator[str]:
        statistics, task = self._findings.statistics, self._findings.task
        yield from (
            line.format(**statistics)
            for line in (
                "  dialogs     {dialogs:,}" + " in {groups:,} groups" * bool(statistics["groups"]),
                "  turns       {turns:,}; median {median_length:g} a dialog, at most {longest:,}",
                "              {with_text:,} with words, {unsure:,} with an unsure item, "
                "{empty:,} with no item, {out_of_domain:,} out of domain",
                "  answers     {answers:,}, on the first two levels",
                "  situations  {situations:,}, of which {situations_met_once:,} occur once",
                "  ceiling     {ceiling:.1f} %exact for a policy that sees only the situation",
            )
        )
        if (repeated := statistics["ceiling_of_repeated"]) is not None:
            yield f"              {repeated:.1f} in the situations that occur more than once"
        yield (
            f"  task        {task.name}: {len(task.concepts):,} concepts, "
            f"{len(task.attributes):,} attributes, threshold {task.threshold:g}"
        )

    def _format_guard(self) -> Iterator[str]:
        guard, rules = self._findings.guard, self._findings.guard["rules"]
        for name, rule in rules.items():
            if rule["violations"] or not rule["enforced"]:
                verdict = "enforced" if rule["enforced"] else "not enforced"
                counts = f"{rule['violations']:,} of {rule['turns']:,}"
                yield f"  {name:<11} broken in {counts} turns; {verdict}"
        if kept := [
            name for name, rule in rules.items() if rule["enforced"] and not rule["violations"]
        ]:
            yield f"  never broken, and enforced: {', '.join(kept)}"
        if guard["unsure_turns"]:
            labels = ", ".join(guard["implicit_labels"])
            yield (
                f"  a lookup states an unsure value in {guard['implicit_confirmations']:,} of "
                f"{guard['unsure_turns']:,} turns that have one; "
                + (f"allowed for {labels}" if labels else "the guard confirms first")
            )

    def _format_finding(self, finding: Finding) -> Iterator[str]:
        cases = list(finding.cases.items())
        if len(cases) == 1 and cases[0][0] in finding.description:
            yield f"  {finding.description}: {self._format_locations(cases[0][1])}"
            return
        yield f"  {finding.description} ({finding.turn_count:,})"
        listed = cases[: self._get_limit(_MAX_CASES)]
        for case, locations in listed:
            yield f"  {len(locations):>7,}  {case}"
            yield f"           {self._format_locations(locations)}"
        if omitted := cases[len(listed) :]:
            yield f"  {sum(len(locations) for _, locations in omitted):>7,}  with other answers"

    def _format_locations(self, locations: Sequence[TurnLocation]) -> str:
        listed = [
            self._format_location(location)
            for location in locations[: self._get_limit(_MAX_LOCATIONS)]
        ]
        return "; ".join(listed) + "; ..." * (len(locations) > len(listed))

    def _format_location(self, location: TurnLocation) -> str:
        dialog = self._findings.corpus[location.dialog_index]
        if self._has_unique_ids and not dialog.turns[location.turn_index].line:
            return f"dialog {dialog.id}, turn {location.turn_index + 1}"
        text = dialog.format_location(location.turn_index)
        return text if self._has_multiple_files else text.removeprefix(f"{dialog.file}, ")

    def _get_limit(self, default_limit: int) -> int | None:
        return None if self._show_all else default_limit
