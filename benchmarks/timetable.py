"""The CPU time to load a GTFS feed, and to answer an uncached query.

python benchmarks/timetable.py [--feed PATH DATE]...

DATE is a day on which the feed's trains run.
"""

import argparse
import random
import statistics
import time
from datetime import date
from pathlib import Path

from markdown_tables import print_table

from dihana_dm.railway import Timetable


def measure_feed(feed=None, today=None):
    """Return the seconds to load `feed`, and the statistics of queries for the day `today`."""
    start_time = time.process_time()
    timetable = Timetable(feed, today=today and date.fromisoformat(today))
    load_seconds = time.process_time() - start_time
    cities = timetable.cities[:30]
    rng, times_ms, has_results = random.Random(0), [], []
    for origin, destination in dict.fromkeys(tuple(rng.sample(cities, 2)) for _ in range(200)):
        start_time = time.process_time()
        lookup = timetable(("Hour",), {"Origin": origin, "Destination": destination})
        times_ms.append(1000 * (time.process_time() - start_time))
        has_results.append(bool(lookup.results))
    found_share = 100.0 * statistics.mean(has_results)
    return f"{load_seconds:.2f}", found_share, statistics.median(times_ms), max(times_ms)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--feed", nargs=2, action="append", default=[], metavar=("PATH", "DATE"))
    rows = [[Path(path).stem, *measure_feed(path, day)] for path, day in parser.parse_args().feed]
    headings = ["GTFS feed", "loading, s", "% with a train", "median, ms", "maximum, ms"]
    print_table(headings, [["bundled", *measure_feed()], *rows])


if __name__ == "__main__":
    main()
