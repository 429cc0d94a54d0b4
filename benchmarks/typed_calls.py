"""Measures how many bookings simulated callers complete by typing.

    python benchmarks/typed_calls.py SGD_DIRECTORY [--test]

The splits are those of responses.py. Each service's bot is trained with the default settings and a
table of the rows that the service returned in either split. The callers' goals and sentences come
from the held-out split.
"""

import csv
import sys
import tempfile
from pathlib import Path

from markdown_tables import print_table
from responses import iter_service_splits

from dihana_dm import Corpus, Database, DialogManager
from dihana_dm.simulation import simulate_text

CALL_COUNT = 300


def write_table(corpus: Corpus, path: Path) -> None:
    """Write the distinct rows that the service calls in `corpus` returned to `path`, as CSV."""
    transactions = corpus.task.transactions if corpus.task else {}
    calls = [turn.service_call for turn in corpus.turns() if turn.service_call]
    queried = [row for call in calls if call.name not in transactions for row in call.results]
    columns = sorted({name for row in queried for name in row})
    returned = [row for call in calls for row in call.results]
    complete = queried + [row for row in returned if row.keys() >= set(columns)]
    # A booking may return only some columns, of a row that no search returned.
    cells = {cell for row in complete for cell in row.items()}
    partial = [row for row in returned if any(x[0] in columns for x in row.items() - cells)]
    rows = dict.fromkeys(tuple(row.get(name, "") for name in columns) for row in complete + partial)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *rows])


def main() -> None:
    """Print the table."""
    rows = []
    for service, train, test in iter_service_splits(Path(sys.argv[1]), "--test" in sys.argv):
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "table.csv")
            write_table(train + test, path)
            manager = DialogManager(backend=Database(path)).fit(train)
            bookings, queries = simulate_text(manager, test, calls=CALL_COUNT).to_json().values()
        booking_share, query_share = (
            100 * row["correct"] / row["calls"] if row["calls"] else None
            for row in (bookings, queries)
        )
        booking_cells = bookings["calls"], booking_share, bookings["wrong"]
        rows.append([service, *booking_cells, queries["calls"], query_share])
    print_table(["Service", "Bookings", "% completed", "Wrong", "Searches", "% correct"], rows)


if __name__ == "__main__":
    main()
