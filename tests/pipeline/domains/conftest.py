import pytest

from dihana_dm import DialogManager, DomainBackends
from dihana_dm.policies.wizard import Wizard

TASK = """
attributes = ["people"]
acts = ["Thank-You"]

[domains.restaurant]
attributes = ["name", "food", "area", "day"]
default_concept = "find"
concepts = { find = ["food"], book = ["name", "day", "people"], phone = [] }
transactions = { book = { optional = [] } }

[domains.hotel]
attributes = ["name", "area", "day"]
default_concept = "find"
concepts = { find = ["area"], book = ["name", "day"] }
transactions = { book = { optional = [] } }
carry_over = { area = "restaurant.area", day = "restaurant.day" }

[domains.taxi]
attributes = ["departure", "destination"]
default_concept = "book"
concepts = { book = ["departure", "destination"] }
transactions = ["book"]

[domains.taxi.carry_over]
departure = ["hotel.name", "restaurant.name"]
destination = ["restaurant.name", "hotel.name"]
"""
TABLES = {
    "restaurant.csv": "name,food,area,phone\nRoma,italian,north,101\nSole,italian,south,102\n",
    "hotel_db.json": '[{"name": "Alpha", "area": "north"}, {"name": "Beta", "area": "south"}]',
}


class FirstChoiceWizard(Wizard):
    """Never samples the mixed confirmation, so that each answer follows from the register."""

    def _get_mixed_rate(self, situation, default_role):
        return 0


@pytest.fixture
def task_path(tmp_path):
    path = tmp_path / "city.toml"
    path.write_text(TASK)
    return path


@pytest.fixture
def table_directory(tmp_path):
    (directory := tmp_path / "tables").mkdir()
    for name, content in TABLES.items():
        (directory / name).write_text(content)
    return directory


@pytest.fixture
def bookings():
    return []


@pytest.fixture
def manager(task_path, bookings):
    def record_booking(values, idempotency_key):
        bookings.append(dict(values))

    actions = {f"{name}.book": record_booking for name in ("restaurant", "hotel", "taxi")}
    return DialogManager(task_path, FirstChoiceWizard(), actions=actions)


@pytest.fixture
def database_manager(manager, table_directory):
    return manager.with_backend(DomainBackends.from_directory(table_directory))
