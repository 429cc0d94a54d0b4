"""The time that `dihana-dm label` takes to answer an edit, over HTTP, on 100 and 10,000 dialogs.

    python benchmarks/labeling_latency.py

The dialogs repeat the synthetic restaurant calls, each with its own first words. Edits are sent
without a pause, so each competes with the retraining for the previous one.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from markdown_tables import print_table

from dihana_dm import read_corpus

CORPUS_PATH = Path(__file__).parents[1] / "corpora/synthetic-restaurants.jsonl"
DIALOG_COUNTS = (100, 10_000)
EDIT_COUNT = 60


def write_transcripts(path, dialog_count):
    """Write `dialog_count` distinct calls to the CSV file `path`."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["dialog", "speaker", "text"])
        for index, dialog in enumerate(islice(cycle(read_corpus(CORPUS_PATH)), dialog_count)):
            writer.writerow([index, "caller", f"This is caller{index}."])
            for turn in dialog.turns:
                writer.writerow([index, "caller", turn.user.text])
                writer.writerow([index, "agent", turn.answer_text])


def measure_edits(url):
    """Return the seconds that each of `EDIT_COUNT` edits takes at `url`."""
    opener = build_opener(ProxyHandler({}))

    def run_operation(name, **body):
        with opener.open(f"{url}/api/{name}", json.dumps(body).encode()) as response:
            return json.load(response)

    question, durations = run_operation("status")["question"], []
    for index in range(EDIT_COUNT):
        items = [f"Item{index % 20}"]
        members = [
            {"id": each["id"], "spans": each["spans"], "items": items}
            for each in question["members"]
        ]
        edit = {"edit": "name", "members": members}
        start = time.perf_counter()
        question = run_operation("edit", edit=edit)["question"]
        durations.append(time.perf_counter() - start)
    return durations


def main():
    """Run the benchmark."""
    rows = []
    for dialog_count in DIALOG_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            write_transcripts(source := Path(directory, "calls.csv"), dialog_count)
            arguments = ["label", source, "-o", Path(directory, "corpus.jsonl"), "--port=0"]
            start = time.perf_counter()
            command = [sys.executable, "-m", "dihana_dm", *arguments]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                try:
                    url = process.stdout.readline().split()[4]
                    startup_seconds = time.perf_counter() - start
                    durations = measure_edits(url)
                finally:
                    process.kill()
        milliseconds = [round(1e3 * each) for each in (median(durations), max(durations))]
        rows.append([dialog_count, startup_seconds, *milliseconds])
    print_table(["dialogs", "start-up, s", "median edit, ms", "slowest edit, ms"], rows, 0)


if __name__ == "__main__":
    main()
