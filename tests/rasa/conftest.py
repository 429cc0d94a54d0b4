import shutil
from pathlib import Path

import pytest

from dihana_dm import DialogManager
from dihana_dm.errors import RasaImportWarning


@pytest.fixture(scope="session")
def bakery_path():
    return Path(__file__).parent / "bakery"


@pytest.fixture(scope="session")
def bakery_model(bakery_path, tmp_path_factory):
    with pytest.warns(RasaImportWarning):
        manager = DialogManager.from_rasa(bakery_path, read_only=["action_check_*"])
    path = tmp_path_factory.mktemp("rasa") / "bakery.dm"
    manager.save(path)
    return path


@pytest.fixture
def executions():
    """The name, arguments and idempotency key of each irreversible action that ran."""
    return []


@pytest.fixture
def load_bakery(bakery_model, executions):
    def create_recorder(name):
        return lambda values, key: executions.append((name, values, key))

    def load_manager(**overrides):
        actions = {
            name: create_recorder(name) for name in ("action_place_order", "action_join_club")
        }
        actions["action_check_stock"] = lambda values, key: {
            "in_stock": values.get("flavour") == "lemon"
        }
        actions["validate_order_form"] = lambda values, key: None
        return DialogManager.load(bakery_model, actions=actions | overrides)

    return load_manager


@pytest.fixture
def write_project(bakery_path, tmp_path):
    """Write a copy of the bakery, or else an empty project, with `files` replacing its own."""

    def write_files(files, is_copy=True):
        directory = tmp_path / "project"
        if is_copy:
            shutil.copytree(bakery_path, directory)
        for name, text in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text, encoding="utf-8")
        return directory

    return write_files
