import csv
from random import Random

import pytest

from dihana_dm import Database, DialogManager, simulate
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.simulation.domain_goals import create_goal_sampler

ROWS = [
    {"name": "Roma", "area": "North", "food": "Italian", "phone": "1"},
    {"name": "Siam", "area": "South", "food": "Thai", "phone": "2"},
    {"name": "Lotus", "area": "North", "food": "Thai", "phone": "3"},
]
TASK = task_from_data(
    {
        "attributes": ["phone", "area", "food", "name", "time"],
        "concepts": {"phone": [], "Find": ["area", "food"], "Book": ["name", "time"]},
        "transactions": {"Book": {"optional": []}},
    }
)


@pytest.fixture
def calls(tmp_path):
    with (tmp_path / "table.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ROWS[0])
        writer.writeheader()
        writer.writerows(ROWS)
    sampler, rng = create_goal_sampler(TASK, Database(tmp_path / "table.csv")), Random(0)
    calls = [[sampler.sample_first_query(rng)] for _ in range(100)]
    for queries in calls * 3:
        queries.append(sampler.sample_follow_up(queries[-1], rng))
    return calls


def test_first_query_matches_row_and_requests_no_property(calls):
    assert {queries[0].concepts for queries in calls} == {("Find",), ("Book",)}
    for query, *_ in calls:
        values = {name: value for name, value in query.values.items() if name != "time"}
        assert any(values.items() <= row.items() for row in ROWS)


def test_follow_ups_request_property_but_never_state_it(calls):
    queries = [query for queries in calls for query in queries]
    assert any(query.concepts == ("phone",) for query in queries)
    assert not any("phone" in query.values for query in queries)


def test_follow_up_never_repeats_booking(calls):
    bookings = [
        [
            (query.values["name"], query.values["time"])
            for query in queries
            if "Book" in query.concepts
        ]
        for queries in calls
    ]
    assert max(map(len, bookings)) > 1
    assert all(len(set(each)) == len(each) for each in bookings)


def test_wizard_serves_every_goal_without_noise():
    (run,) = simulate(DialogManager(TASK, "wizard"), calls=100, error_rates=[0]).runs
    assert run.right_first_time == 100
