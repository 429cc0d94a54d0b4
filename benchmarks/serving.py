"""Time the HTTP service against an empty endpoint on the same server, and check every turn.

    python benchmarks/serving.py [--policy NAME] [--store URL] [--only rate|workers|open-calls]

It starts its own servers on 127.0.0.1, with the manager and the store of `dihana-dm serve`.
The callers repeat the user turns of the bundled synthetic corpora. Linux only, as it reads /proc.
"""

import argparse
import copy
import json
import random
import re
import tempfile
from collections import defaultdict
from datetime import date, timedelta
from itertools import batched, cycle, islice
from pathlib import Path
from statistics import median
from time import perf_counter

import uvloop
from http_load import Script, start_server
from markdown_tables import print_table

from dihana_dm import Database, DialogManager, read_corpus
from dihana_dm.bundled import CORPORA
from dihana_dm.cli.runtime_loader import load_runtime_manager

TODAY = "2027-03-01"
SECTIONS = "rate", "workers", "open-calls"


def copy_manager(manager):
    with tempfile.TemporaryDirectory() as directory:
        manager.save(path := Path(directory, "model.dm"))
        return DialogManager.load(path, actions=manager.actions or None)


def build_script(manager, today, input_key, inputs):
    conversation, bodies, answers = manager.start(today=today), [], []
    respond = conversation.respond if input_key == "frames" else conversation.hear
    for turn_index, content in enumerate(inputs, 1):
        bodies.append(json.dumps({"turn": turn_index, input_key: content}).encode())
        answers.append(str(respond(content).answer))
        if conversation.done:
            break
    return Script(json.dumps({"today": today}).encode(), bodies, answers)


def generate_railway_scripts(manager):
    rng = random.Random(0)
    places = sorted({*manager.task.values["Origin"], *manager.task.values["Destination"]})
    for dialog in cycle(read_corpus("synthetic-dihana")):
        # Vary the places and dates, so that the timetable's cache does not serve every query.
        place_mapping = dict(zip(places, rng.sample(places, len(places)), strict=True))
        date_offset = timedelta(rng.randrange(60))
        turns = [perturb_turn(turn.user, place_mapping, date_offset) for turn in dialog.turns]
        yield build_script(manager, TODAY, "frames", turns)


def perturb_turn(turn, places, date_offset):
    attributes = {}
    for name, (value, confidence) in turn.attributes.items():
        if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            value = str(date.fromisoformat(value) + date_offset)
        attributes[name] = places.get(value, value), confidence
    return str(copy.replace(turn, attributes=attributes))


def create_restaurant_manager():
    """Return a bot learned from half of the restaurant calls, and the other half."""
    dialogs = list(read_corpus(CORPORA / "synthetic-restaurants.jsonl"))
    manager = DialogManager(
        backend=Database(CORPORA / "synthetic-restaurants.csv"),
        actions={"ReserveTable": lambda values, idempotency_key: {}},
    )
    return manager.fit(dialogs[::2]), dialogs[1::2]


def generate_text_scripts(manager, dialogs):
    for dialog in dialogs:
        yield build_script(manager, dialog.today, "words", [x.user.text for x in dialog.turns])


async def alternate_rounds(measure_first, measure_second, rounds):
    """Return the median `Measurement` of each side, and the second's median shares of the first.

    `rounds` has the scripts of each round. The first round only warms the server up.
    """
    _, *pairs = [(await measure_first(x), await measure_second(x)) for x in rounds]
    first, second = (
        side[0]._make(map(median, zip(*side, strict=True))) for side in zip(*pairs, strict=True)
    )
    rate_share = median(second.rate / first.rate for first, second in pairs)
    cpu_share = median(first.cpu / second.cpu for first, second in pairs)
    return first, second, rate_share, cpu_share


async def measure_rate(load, rounds):
    await load.connect_clients()
    empty, calls, *shares = await alternate_rounds(
        load.measure_baseline, load.measure_calls, rounds
    )
    figures = map(round, (calls.rate, empty.rate, calls.cpu, empty.cpu))
    return *figures, *(f"{share:.2f}" for share in shares), await load.verify_transcripts()


async def measure_latencies(load, scripts):
    """Return one caller's median microseconds for each kind of turn, and for the empty endpoint."""
    client, times_by_kind = load.clients[0], defaultdict(list)
    for script in scripts:
        path = await client.start_conversation(script) + b"/turns"
        for body in script.turn_bodies:
            start_time = perf_counter()
            reply = await client.send_request(path, body)
            reply_time = perf_counter()
            await client.send_request(b"/empty", body)
            times = reply_time - start_time, perf_counter() - reply_time
            times_by_kind[classify_reply(json.loads(reply))].append(times)
    return [
        (kind, *(round(median(side) * 1e6) for side in zip(*times, strict=True)))
        for kind, times in sorted(times_by_kind.items())
    ]


def classify_reply(reply):
    if "action" in reply:
        return "executes an action"
    return (
        "states a lookup's result" if re.search(r"\((Answer|Offer):", reply["answer"]) else "other"
    )


def print_rates(cases, store):
    async def measure_case(load, name, rounds):
        rate_rows.append((name, *await measure_rate(load, rounds)))
        latency_rows.extend((name, *row) for row in await measure_latencies(load, rounds[0][:100]))

    rate_rows, latency_rows = [], []
    for name, manager, rounds in cases:
        with start_server(manager, store) as load:
            uvloop.run(measure_case(load, name, rounds))
    headings = "Requests/s", "Empty endpoint", "CPU µs", "Empty endpoint", "Share by rate"
    print_table(("Bot", *headings, "Share by CPU", "Turns verified"), rate_rows)
    print_table(("Bot", "Turn", "Median µs, one caller", "Empty endpoint"), latency_rows, 2)


def print_workers(manager, rounds, store):
    async def compare_servers():
        await single.connect_clients()
        await double.connect_clients()
        one, two, rate_ratio, cpu_ratio = await alternate_rounds(
            single.measure_calls, double.measure_calls, rounds
        )
        return [
            (1, *map(round, one), None, None, await single.verify_transcripts()),
            (
                2,
                *map(round, two),
                f"{rate_ratio:.2f}",
                f"{2 * cpu_ratio:.2f}",
                await double.verify_transcripts(),
            ),
        ]

    with start_server(manager, store) as single, start_server(manager, store, 2) as double:
        rows = uvloop.run(compare_servers())
    headings = "Workers", "Requests/s", "CPU µs", "Ratio by rate", "Ratio by CPU", "Turns verified"
    print_table(headings, rows)


async def measure_open_calls(load, scripts, call_count):
    """Open `call_count` calls, and then time one turn of each, in the order of their starts."""
    await load.connect_clients()
    await load.measure_calls(scripts[:500])
    calls = []

    async def start_call(client, script):
        path = await client.start_conversation(script) + b"/turns"
        await client.send_request(path, script.turn_bodies[0])
        calls.append((path, script.turn_bodies[1]))
        return 2

    async def continue_call(client, call):
        await client.send_request(*call)
        return 1

    long_scripts = [script for script in scripts if len(script.answers) > 1]
    await load.measure_jobs(start_call, islice(cycle(long_scripts), call_count))
    result = await load.measure_jobs(continue_call, calls)
    return call_count, *map(round, result), round(load.get_resident_megabytes())


def print_open_calls(manager, scripts, call_count, store):
    rows = []
    for count in call_count // 10, call_count:
        with start_server(manager, store) as load:
            rows.append(uvloop.run(measure_open_calls(load, scripts, count)))
    print_table(("Open calls", "Requests/s", "CPU µs", "Resident MB"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--policy", help="the railway line's policy")
    parser.add_argument("--store", help="a Redis URL, instead of a new SQLite file")
    parser.add_argument("--only", choices=SECTIONS, action="append", help="a table to print")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--calls", type=int, default=500, help="in each round")
    parser.add_argument("--conversations", type=int, default=20_000, help="the most open calls")
    options = parser.parse_args()
    sections, store = options.only or SECTIONS, options.store

    def divide_rounds(scripts, call_count):
        scripts = islice(scripts, call_count * (options.rounds + 1))
        return list(batched(scripts, call_count, strict=True))

    manager = load_runtime_manager(policy=options.policy, today=date.fromisoformat(TODAY))
    # The expected answers come from a copy, so that the servers inherit no warm cache.
    rounds = divide_rounds(generate_railway_scripts(copy_manager(manager)), options.calls)
    if "rate" in sections:
        text_manager, dialogs = create_restaurant_manager()
        text_scripts = cycle(generate_text_scripts(copy_manager(text_manager), dialogs))
        text_rounds = divide_rounds(text_scripts, options.calls // 4)
        cases = [
            ("railway line", manager, rounds),
            ("restaurants", text_manager, text_rounds),
        ]
        print_rates(cases, store)
    if "workers" in sections:
        print_workers(manager, rounds, store)
    if "open-calls" in sections:
        scripts = [script for scripts in rounds for script in scripts]
        print_open_calls(manager, scripts, options.conversations, store)


if __name__ == "__main__":
    main()
