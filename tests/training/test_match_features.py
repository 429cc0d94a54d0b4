import pytest

from dihana_dm import Database, DialogManager

OFFER, ASK_AREA = "(Offer:name:name)", "(Question:area:Nil)"


def write_table(path, row_counts):
    rows = [
        f"{food}{index},{food},a{index}"
        for food, count in row_counts.items()
        for index in range(count)
    ]
    path.write_text("\n".join(["name,food,area", *rows]))
    return Database(path)


@pytest.fixture(scope="module")
def dialogs(dialog):
    """The logged system asks for the area only if several restaurants serve the food."""
    single = [dialog(f"(food=rare{index})", OFFER) for index in range(15)]
    return single + [dialog(f"(food=common{index})", ASK_AREA) for index in range(15)]


def test_policy_learns_from_match_count_of_database(tmp_path, dialogs):
    counts = {f"rare{index}": 1 for index in range(16)} | {
        f"common{index}": 3 for index in range(16)
    }
    database = write_table(tmp_path / "table.csv", counts)
    manager = DialogManager(backend=database, nlu=False, nlg=False).fit(dialogs)
    assert manager.start().respond("(food=rare15)").answer == OFFER
    assert manager.start().respond("(food=common15)").answer == ASK_AREA


def test_fit_ignores_match_count_of_table_that_contradicts_logs(tmp_path, dialogs):
    database = write_table(tmp_path / "table.csv", {"rare0": 1, "common0": 3})
    manager = DialogManager(backend=database, nlu=False, nlg=False).fit(dialogs)
    assert not [name for name in manager.policy.to_data()["features"] if "matches" in name]
