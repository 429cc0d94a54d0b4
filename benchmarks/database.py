"""Measure the lookup time and the memory use of `Database` on synthetic tables.

Usage: python benchmarks/database.py [--rows 100000]

Each measurement runs in its own process. The peer is the same query written by hand: a scan of a
list of dicts for the CSV file, and two `sqlite3` statements for the SQLite file.
"""

import argparse
import csv
import random
import resource
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import chain
from pathlib import Path

from markdown_tables import print_table

from dihana_dm import Database

COLUMNS = ("name", "city", "cuisine", "price", "phone_number")
CITY_COUNT, CUISINE_COUNT, QUERY_COUNT = 200, 30, 200


def generate_rows(row_count):
    rng = random.Random(0)
    for index in range(row_count):
        city, cuisine = rng.randrange(CITY_COUNT), rng.randrange(CUISINE_COUNT)
        price = rng.randrange(5, 200)
        yield f"Place {index}", f"City {city}", f"Cuisine {cuisine}", price, f"555-{index:07}"


def write_table(path, row_count):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(chain([COLUMNS], generate_rows(row_count)))
        return
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("create table t (name text, city text, cuisine text, price int, phone)")
        connection.executemany("insert into t values (?, ?, ?, ?, ?)", generate_rows(row_count))
        connection.execute("create index search on t (city, cuisine, price)")


def generate_queries():
    """Return distinct queries of each kind, so that no result could come from a cache."""
    rng = random.Random(1)
    pairs = rng.sample(range(CITY_COUNT * CUISINE_COUNT), QUERY_COUNT)
    equalities = [
        {"city": f"city {pair % CITY_COUNT}", "cuisine": f"cuisine {pair // CITY_COUNT}"}
        for pair in pairs
    ]
    return {
        "two values": equalities,
        "range": [values | {"price": f"under {rng.randrange(100, 200)}"} for values in equalities],
        "exclusion, sorted": [
            values | {"cuisine": f"except {values['cuisine']}", "price": "lowest"}
            for values in equalities
        ],
        "no match": [values | {"price": "under 5"} for values in equalities],
    }


def measure_median_milliseconds(run_query, queries):
    durations = []
    for values in queries:
        start = time.thread_time()
        run_query(values)
        durations.append(time.thread_time() - start)
    return 1000 * statistics.median(durations)


def create_peer(path):
    if path.suffix == ".csv":
        with path.open(newline="") as file:
            rows = list(csv.DictReader(file))
        return lambda values: [
            row
            for row in rows
            if row["city"].lower() == values["city"] and row["cuisine"].lower() == values["cuisine"]
        ]
    connection = sqlite3.connect(path)

    def run_query(values):
        condition = "from t where city = ? and cuisine = ?"
        parameters = values["city"].title(), values["cuisine"].title()
        connection.execute(f"select * {condition} limit 20", parameters).fetchall()
        connection.execute(f"select count(*) {condition}", parameters).fetchall()

    return run_query


def measure_source(path):
    """Return the cells of the table for the source at `path`."""
    database, queries = Database(path), generate_queries()
    durations = [
        measure_median_milliseconds(lambda each: database((), each), values)
        for values in queries.values()
    ]
    assert database.names["name"], "the NLU's list of names counts towards the memory"
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    durations.append(measure_median_milliseconds(create_peer(path), queries["two values"][:30]))
    return [*(f"{milliseconds:.2f}" for milliseconds in durations), peak_megabytes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    base_count, rows = parser.parse_args().rows, []
    sources = ("CSV", base_count), ("SQLite", base_count), ("SQLite", 10 * base_count)
    with tempfile.TemporaryDirectory() as directory:
        for kind, row_count in sources:
            write_table(path := Path(directory, f"{row_count}.{kind.lower()}"), row_count)
            with ProcessPoolExecutor(1) as pool:
                cells = pool.submit(measure_source, path).result()
            rows.append([f"{kind}, {row_count:,} rows", *cells])
    print_table(["ms", *generate_queries(), "peer, two values", "peak memory, MB"], rows)


if __name__ == "__main__":
    main()
