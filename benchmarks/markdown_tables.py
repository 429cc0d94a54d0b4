"""Markdown tables, the output format of every benchmark."""


def print_table(headings, rows, label_column_count=1):
    """Print a Markdown table, followed by an empty line.

    Args:
        headings: The column headings.
        rows: The cells of each row. Integers get thousands separators, floats one decimal, and
            None an empty cell.
        label_column_count: The number of leading columns to align left.
    """
    alignments = ["---" if index < label_column_count else "--:" for index in range(len(headings))]
    lines = [_format_row(headings), f"|{'|'.join(alignments)}|", *map(_format_row, rows)]
    print(*lines, sep="\n", end="\n\n", flush=True)


def _format_row(cells):
    return f"| {' | '.join(map(_format_cell, cells))} |"


def _format_cell(value):
    match value:
        case None:
            return ""
        case float():
            return f"{value:,.1f}"
        case int():
            return f"{value:,}"
    return str(value).replace("|", r"\|")
