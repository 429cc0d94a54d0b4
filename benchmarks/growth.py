"""CPU time and memory at ten times the usual dialogs, fields, answers, rows and open calls.

    python benchmarks/growth.py

All inputs are random. Each measurement runs in a forked process, so this requires Linux.
"""

import multiprocessing
import random
import resource
import tempfile
from functools import partial
from pathlib import Path
from time import process_time

from database import generate_queries, write_table
from markdown_tables import print_table

from dihana_dm import (
    Answer,
    Database,
    Dialog,
    DialogManager,
    Turn,
    UserTurn,
    check,
    evaluate,
    write_corpus,
)

FACTOR = 10
TURNS_PER_DIALOG = 7
USUAL_CORPUS_SIZES = {"dialogs": 200, "fields": 20, "answers": 40}
USUAL_ROW_COUNT, USUAL_CALL_COUNT = 20_000, 2_000


def generate_dialogs(dialogs, fields, answers):
    """Return random dialogs with the given counts. A turn's first item determines its answer."""
    rng = random.Random(0)

    def generate_turn():
        indices = rng.sample(range(fields), 2)
        values = {
            f"field{index}": (f"value{rng.randrange(5)}", round(rng.uniform(0.5, 1), 2))
            for index in indices
        }
        topic_index = (indices[0] + fields * rng.randrange(answers)) % answers
        return Turn(UserTurn(attributes=values), Answer(f"(Inform:topic{topic_index}:Nil)"))

    return [Dialog(tuple(generate_turn() for _ in range(TURNS_PER_DIALOG))) for _ in range(dialogs)]


def train_model(path):
    """Train the default manager on the corpus at `path`, and save it beside the corpus."""
    DialogManager().fit(path).save(path.with_suffix(".dm"))


def open_calls(path, call_count):
    """Return `call_count` calls of the model beside `path`, each after its first two turns."""
    manager, rng = DialogManager.load(path.with_suffix(".dm")), random.Random(0)
    calls = [manager.start() for _ in range(call_count)]
    for call in calls * 2:
        name = rng.choice(manager.task.attributes)
        call.respond({"attributes": {name: f"value{rng.randrange(5)}"}})
    return calls


def query_table(path):
    """Open the table at `path`, and run each query of `database.py`."""
    database = Database(path)
    for queries in generate_queries().values():
        for values in queries:
            database((), values)


CORPUS_JOBS = {
    "read and `check`": check,
    "`train`": train_model,
    "`evaluate --policy nb`": lambda path: evaluate(path, policies="nb").to_json(),
    "load, 1,000 turns": partial(open_calls, call_count=500),
}


def measure_job(job):
    """Return the CPU seconds of `job()`, and the megabytes by which it raises the peak memory."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def run_job():
        start_time, start_peak = process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        job()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        results.put((process_time() - start_time, (peak - start_peak) / 1024))

    process = context.Process(target=run_job)
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(f"a measurement exited with {process.exitcode}")
    return results.get()


def format_growth(usual_cost, large_cost):
    """Return the cells that compare two results of `measure_job`."""
    (seconds, megabytes), (large_seconds, large_megabytes) = usual_cost, large_cost
    times = f"{seconds:.2f} → {large_seconds:.2f}", large_seconds / seconds
    return [*times, f"{megabytes:.0f} → {large_megabytes:.0f}"]


def measure_corpus(path, sizes):
    """Write a corpus with `sizes` to `path`, and return the cost of each of `CORPUS_JOBS`."""
    write_corpus(generate_dialogs(**sizes), path)
    return {name: measure_job(partial(job, path)) for name, job in CORPUS_JOBS.items()}


def iter_rows(directory):
    """Yield the rows of the table. The inputs are written to `directory`."""
    usual_path = directory / "usual.jsonl"
    write_corpus(generate_dialogs(**USUAL_CORPUS_SIZES | {"dialogs": 5}), usual_path)
    for job in CORPUS_JOBS.values():  # imports are not measured
        job(usual_path)
    usual_costs = measure_corpus(usual_path, USUAL_CORPUS_SIZES)
    for name, size in USUAL_CORPUS_SIZES.items():
        sizes = USUAL_CORPUS_SIZES | {name: FACTOR * size}
        for job_name, cost in measure_corpus(directory / f"{name}.jsonl", sizes).items():
            yield [f"{size:,} {name}", job_name, *format_growth(usual_costs[job_name], cost)]
    costs = []
    for row_count in USUAL_ROW_COUNT, FACTOR * USUAL_ROW_COUNT:
        write_table(path := directory / f"{row_count}.csv", row_count)
        costs.append(measure_job(partial(query_table, path)))
    yield [f"{USUAL_ROW_COUNT:,} database rows", "open, 800 lookups", *format_growth(*costs)]
    counts = USUAL_CALL_COUNT, FACTOR * USUAL_CALL_COUNT
    costs = [measure_job(partial(open_calls, usual_path, count)) for count in counts]
    yield [f"{USUAL_CALL_COUNT:,} open calls", "2 turns each", *format_growth(*costs)]


def main():
    with tempfile.TemporaryDirectory() as directory:
        rows = list(iter_rows(Path(directory)))
    headings = ["Ten times", "Job", "CPU seconds", "ratio", "added memory, MB"]
    print_table(headings, rows, label_column_count=2)


if __name__ == "__main__":
    main()
