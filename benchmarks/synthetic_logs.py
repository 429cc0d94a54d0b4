"""Writes a synthetic restaurant log of any size, with text, states and service calls.

    python benchmarks/synthetic_logs.py FILE TURN_COUNT

The calls come from the generator of the bundled corpus. They go to `TOWN_COUNT` towns with
Zipf-distributed traffic, each with restaurants of its own, so most names are rare. A share of the
user turns has a typing error, so the vocabulary keeps growing as that of a real log does.
"""

import json
import sys
from datetime import date, timedelta
from itertools import accumulate, count
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts" / "restaurant_corpus"))
from call import CallGenerator
from table import generate_table

TOWN_COUNT = 400
TYPO_SHARE = 0.2
FIRST_DAY, DAY_COUNT = date(2026, 1, 1), 730
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
NAME_PATTERNS = ("{}", "{} {}", "Casa {}", "{} Grill", "The {} Room", "{} Kitchen")


def generate_town(rng):
    """Return the rows of a table whose restaurants have invented names."""
    rows = generate_table(rng)
    for row in rows:
        words = ("".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(2))
        row["restaurant_name"] = rng.choice(NAME_PATTERNS).format(*words)
    return rows


def add_typo(text, rng):
    """Return `text` with two adjacent characters swapped, if both are lowercase letters."""
    index = rng.randrange(len(text))
    pair = text[index : index + 2]
    is_swapped = pair.isalpha() and pair.islower()
    return text[:index] + pair[::-1] + text[index + 2 :] if is_swapped else text


def write_log(path, turn_count, seed=0):
    """Write dialogs with `turn_count` turns in total to `path`. `seed` does not alter the towns."""
    town_rng, rng = Random(0), Random(seed)
    towns = [generate_town(town_rng) for _ in range(TOWN_COUNT)]
    weights = list(accumulate(1 / rank for rank in range(1, TOWN_COUNT + 1)))
    with Path(path).open("w", encoding="utf-8") as file:
        for index in count(1):
            (table,) = rng.choices(towns, cum_weights=weights)
            today = FIRST_DAY + timedelta(rng.randrange(DAY_COUNT))
            turns = CallGenerator(rng, table, today).generate_turns()[:turn_count]
            for user in (turn["user"] for turn in turns):
                if user.get("text") and rng.random() < TYPO_SHARE:
                    user["text"] = add_typo(user["text"], rng)
            dialog = {"id": f"synthetic-{index}", "today": str(today), "turns": turns}
            file.write(json.dumps(dialog, separators=(",", ":")) + "\n")
            if not (turn_count := turn_count - len(turns)):
                return


if __name__ == "__main__":
    write_log(sys.argv[1], int(sys.argv[2]))
