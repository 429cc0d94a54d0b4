import pytest

from dihana_dm import DialogManager, DihanaError, read_task, write_task

CAFE = """\
threshold = 0.5
default_concept = "order"
attributes = ["drink", "size"]
acts = ["thanks"]

[concepts]
order = ["drink", "size"]

[defaults]
size = "small"

[roles]
Offer = "fulfils"
Request = "asks"
Check = "confirms"

[labels]
cup = ["size"]
"""


@pytest.fixture
def read_toml(tmp_path):
    def read_toml(text):
        (tmp_path / "cafe.toml").write_bytes(text.encode())
        return read_task(tmp_path / "cafe.toml")

    return read_toml


def test_dihana_task_has_fields_of_figure_2(task):
    assert task.fields == (
        *("Hour", "Price", "Train-Type", "Trip-Time", "Services"),
        *("Origin", "Destination", "Departure-Date", "Arrival-Date", "Departure-Hour"),
        *("Arrival-Hour", "Class", "Train-Type", "Order-Number", "Services"),
    )
    assert task.threshold == 0.7


def test_dihana_task_resolves_every_label_of_paper(task):
    kinds = "Opening Closing Undefined Not-Understood Waiting New-Query Acceptance Rejection"
    names = "Departure-Hour Arrival-Hour Price Train-Type Origin Destination Date Order-Number"
    for kind in f"{kinds} Question Confirmation Answer".split():
        for name in f"{names} Number-Trains Services Class Trip-Type Trip-Time Nil".split():
            assert (
                task.resolve_answer(f"({kind}:{name}:{name})").answer == f"({kind}:{name}:{name})"
            )


def test_roles_and_labels_map_custom_names_to_fields(read_toml, dialog, replay_exchanges):
    logged_dialog = dialog("(drink=tea)", "(Offer:order:drink)")
    manager = DialogManager(read_toml(CAFE), "nb").fit([logged_dialog])

    def get_register_code(*exchanges):
        return manager.decide(replay_exchanges(manager, *exchanges)).register

    assert get_register_code("(drink=tea@0.5)(size=big@0.49)") == "112"
    assert (
        get_register_code("(drink=tea)(size=big@0.1)", "(Check:cup:cup)", "(Affirmation)") == "111"
    )
    assert get_register_code("(drink=tea)", "(Offer:order:drink)", "(thanks)") == "011"


def test_threshold_defaults_to_0_7(read_toml):
    assert read_toml('attributes = ["a"]').threshold == 0.7


def test_write_task_round_trips(read_toml, task, tmp_path):
    for original in task, read_toml(CAFE):
        write_task(original, tmp_path / "copy.toml")
        assert read_task(tmp_path / "copy.toml") == original


def test_read_task_ignores_bom_and_crlf(read_toml):
    assert read_toml("\ufeff" + CAFE.replace("\n", "\r\n")) == read_toml(CAFE)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("0.5", "1.5", 1, "threshold"),
        ("0.5", "nan", 1, "threshold"),
        ("0.5", '"high"', 1, "number"),
        ("threshold", "treshold", 1, "'threshold'"),
        ('= "order"', '= "ordre"', 2, "'order'"),
        ('"size"]\nacts', '"drink"]\nacts', 3, "twice"),
        ('"size"]\nacts', '"size", "Drink"]\nacts', 3, "twice"),
        ('order = ["drink"', 'order = ["drnk"', 7, "'drink'"),
        ('size = "small"', 'sise = "small"', 10, "'size'"),
        ('"small"', '{ value = "small", confidence = 2 }', 10, "confidence"),
        ('"asks"', '"ask"', 14, "'asks'"),
        ('cup = ["size"]', 'cup = ["sizes"]', 18, "'size'"),
        ("0.5", "true", 1, "expected a number, got True"),
        ("threshold = 0.5", "failure_limit = 0", 1, "from 1 to 100, got 0"),
        ("threshold = 0.5", "failure_limit = 2.5", 1, "whole number"),
        ("threshold = 0.5", "values = 3", 1, "expected a table, got 3"),
        ('["thanks"]', "3", 4, "expected a list, got 3"),
        ('["thanks"]', "[3]", 4, "expected text, got 3"),
        ("[roles]", "[roles", 12, "TOML"),
        ("threshold = 0.5", "format = 2", 1, "upgrade"),
    ],
)
def test_read_task_reports_file_line_and_cause_of_error(read_toml, old, new, line, cause):
    with pytest.raises(DihanaError, match=rf"cafe\.toml.*line {line}\b") as error_info:
        read_toml(CAFE.replace(old, new))
    assert cause in str(error_info.value)


def test_read_task_ignores_letter_case_of_keys_and_references(read_toml):
    text = CAFE.replace("[roles]", "[Roles]").replace('order = ["drink"', 'order = ["DRINK"')
    assert read_toml(text) == read_toml(CAFE)


def test_read_task_suggests_name_for_misspelled_bundled_task():
    with pytest.raises(DihanaError, match="'dihana'"):
        read_task("dihanna")
