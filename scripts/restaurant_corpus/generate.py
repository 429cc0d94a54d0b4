"""Writes the synthetic restaurant corpus and its table: `python generate.py [DIRECTORY]`.

The default directory is the project's `corpora`. The output depends only on `SEED`.
"""

import csv
import json
import sys
from datetime import date, timedelta
from pathlib import Path
from random import Random

from call import CallGenerator
from table import generate_table

SEED = 0
DIALOG_COUNT = 400
FIRST_DAY = date(2026, 9, 1)


def write_files(output_directory: Path) -> None:
    """Write `synthetic-restaurants.jsonl` and `synthetic-restaurants.csv` to `output_directory`."""
    rng = Random(SEED)
    table = generate_table(rng)
    path = output_directory / "synthetic-restaurants"
    with path.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)
    with path.with_suffix(".jsonl").open("w", encoding="utf-8", newline="") as file:
        for index in range(DIALOG_COUNT):
            today = FIRST_DAY + timedelta(index // 4)
            turns = CallGenerator(rng, table, today).generate_turns()
            dialog = {"id": f"synthetic-{index + 1}", "today": str(today), "turns": turns}
            file.write(json.dumps(dialog, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write_files(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "corpora")
