"""The classification of a task's concepts."""

import pytest

from dihana_dm import Answer, Database
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.pipeline.offers.schema import TableSchema

TASK = task_from_data(
    {
        "concepts": {"Find": [], "Check": [], "phone": []},
        "attributes": ["food", "name"],
        "roles": {"Offer": "fulfils"},
    }
)


@pytest.mark.parametrize(
    ("answers", "expected_searches"),
    [
        ([], ("Find", "Check")),
        (["(Offer:Find:name)", "(Answer:phone:phone)"], ("Find",)),
        (["(Offer:Find:Nil)", "(Answer:phone:phone)"], ("Find",)),
        (["(Offer:name:name)(Answer:phone:phone)"], ()),
    ],
)
def test_searches_are_concepts_that_logged_results_name(tmp_path, answers, expected_searches):
    (tmp_path / "table.csv").write_text("name,food,phone\nSiam,Thai,555-0101\n")
    schema = TableSchema(TASK, map(Answer, answers), Database(tmp_path / "table.csv"))
    assert (schema.searches, schema.properties) == (expected_searches, {"phone"})
