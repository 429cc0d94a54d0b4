"""Terminal output that never interprets text from input files as markup or control codes."""

import re

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table

_CONTROL_CODE_PATTERN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_CONSOLE_WIDTH = 10_000  # large enough to disable line wrapping


def escape_control_codes(text: str) -> str:
    """Return `text` with surrogates and control codes, except newlines, as escape sequences."""
    return _CONTROL_CODE_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def build_numeric_table(name_heading: str, *numeric_headings: str) -> Table:
    """Return an empty table with a `name_heading` column and right-aligned `numeric_headings`."""
    table = Table(
        escape_control_codes(name_heading), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for heading in numeric_headings:
        table.add_column(escape_control_codes(heading), justify="right")
    return table


def render_text(*parts: RenderableType, styled: bool = False) -> str:
    """Return `parts` as text, each on new lines, with ANSI styles if `styled` is true."""
    console = Console(
        width=_CONSOLE_WIDTH,
        force_terminal=styled,
        force_jupyter=False,
        color_system="standard" if styled else None,
        markup=False,
        emoji=False,
        highlight=False,
    )
    with console.capture() as capture:
        for part in parts:
            console.print(escape_control_codes(part) if isinstance(part, str) else part)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())
