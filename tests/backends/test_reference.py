"""A saved model finds its backend's data again, or names what is missing."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
import sqlalchemy as sql
from click.testing import CliRunner

from dihana_dm import Database, DialogManager
from dihana_dm.bundled import CORPORA
from dihana_dm.cli.main import main
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.errors import BackendError, ModelError
from dihana_dm.railway import Timetable
from dihana_dm.railway.timetable import SYNTHETIC_NOTICE

TASK = task_from_data({"concepts": {"Find": ["city"]}, "attributes": ["city", "name"]})


def get_offered_name(manager):
    return manager.start().respond("(Find)(city=Soria)").results[0]["name"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A directory with a model that was saved with a relative path to its table."""
    (directory := tmp_path / "project").mkdir()
    monkeypatch.chdir(directory)
    (directory / "places.csv").write_text("name,town\nRoma,Soria\n")
    database = Database("places.csv", columns={"city": "town"})
    DialogManager(TASK, "wizard", backend=database).save("bot.dm")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "places.csv").write_text("name,town\nOther,Soria\n")
    return directory


def test_load_ignores_equally_named_file_in_working_directory(project):
    assert get_offered_name(DialogManager.load(project / "bot.dm")) == "Roma"


def test_load_reads_table_updated_in_place(project):
    (project / "places.csv").write_text("name,town\nOslo,Soria\n")
    assert get_offered_name(DialogManager.load(project / "bot.dm")) == "Oslo"


def test_load_finds_table_that_moved_with_model(project):
    moved = project.rename(project.with_name("moved"))
    assert get_offered_name(DialogManager.load(moved / "bot.dm")) == "Roma"


def test_load_refuses_other_table_beside_moved_model(project, tmp_path):
    shutil.move(project / "bot.dm", tmp_path)
    shutil.rmtree(project)
    with pytest.raises(
        ModelError, match=r"project.places\.csv does not exist, .* different content"
    ):
        DialogManager.load("bot.dm")
    replacement = Database("places.csv", columns={"city": "town"})
    assert get_offered_name(DialogManager.load("bot.dm", backend=replacement)) == "Other"


def test_load_requires_subclass_to_be_passed(project):
    class FilteredDatabase(Database):
        pass

    backend = FilteredDatabase("places.csv", columns={"city": "town"})
    DialogManager(TASK, "wizard", backend=backend).save("bot.dm")
    with pytest.raises(ModelError, match=r"built with backend .*FilteredDatabase"):
        DialogManager.load("bot.dm")


@pytest.mark.parametrize("uses_parameter", [False, True])
def test_model_stores_no_password(postgresql, tmp_path, monkeypatch, uses_parameter):
    url = sql.make_url(postgresql.url).set(drivername="postgresql+psycopg")
    engine, password = sql.create_engine(url, poolclass=sql.NullPool), url.password
    with engine.begin() as connection:
        connection.exec_driver_sql("create schema if not exists saved")
        connection.exec_driver_sql(
            "create or replace view saved.offers as select 'Roma' as name, 'Soria' as city"
        )
    source = postgresql.url
    if uses_parameter:
        source = f"{source.replace(f':{password}', '')}?password={password}"
    with closing(Database(source, "saved.offers")) as database:
        DialogManager(TASK, "wizard", backend=database).save(path := tmp_path / "bot.dm")
    with zipfile.ZipFile(path) as archive:
        assert not any(password.encode() in archive.read(name) for name in archive.namelist())
    with pytest.raises(ModelError, match=f"{postgresql.port}.*set DIHANA_DM_DATABASE_PASSWORD"):
        DialogManager.load(path)
    monkeypatch.setenv("DIHANA_DM_DATABASE_PASSWORD", password)
    manager = DialogManager.load(path)
    with closing(manager.backend):
        call = manager.start()
        call.respond("(Find)")
        state = call.state
        postgresql.stop()
        try:
            with pytest.raises(BackendError):
                call.respond("(city=Soria)")
        finally:
            postgresql.start()
        assert call.state == state
        assert call.respond("(city=Soria)").results[0]["name"] == "Roma"


def run_chat(*arguments, text=""):
    return CliRunner().invoke(main, ["chat", *map(str, arguments)], input=text)


def test_chat_uses_saved_feed_or_names_it(tmp_path, caplog):
    feed = shutil.copytree(CORPORA / "timetable", tmp_path / "feed")
    stops = feed / "stops.txt"
    stops.write_text(stops.read_text("utf-8").replace("Granada", "Xanadu"), "utf-8")
    DialogManager("dihana", "wizard", backend=Timetable(feed)).save(model := tmp_path / "bot.dm")
    assert DialogManager.load(model).backend.has_place("Xanadu")
    assert run_chat(model).exit_code == 0
    assert SYNTHETIC_NOTICE not in caplog.text
    feed.rename(tmp_path / "elsewhere")
    result = run_chat(model)
    assert result.exit_code != 0
    assert f"{feed} does not exist" in result.output
    assert run_chat(model, "--gtfs", tmp_path / "elsewhere").exit_code == 0


@pytest.mark.parametrize("is_saved_with_timetable", [False, True])
def test_chat_warns_about_synthetic_timetable(tmp_path, caplog, is_saved_with_timetable):
    backend = Timetable() if is_saved_with_timetable else None
    DialogManager("dihana", "wizard", backend=backend).save(tmp_path / "bot.dm")
    caplog.clear()
    assert run_chat(tmp_path / "bot.dm").exit_code == 0
    assert caplog.text.count(SYNTHETIC_NOTICE) == 1


def test_service_hides_database_error_and_accepts_retry(tmp_path):
    from fastapi.testclient import TestClient

    from dihana_dm.serving.app import create_app

    def rename_table(old_name, new_name):
        with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
            connection.execute(f"create table if not exists {old_name} as select 'Soria' as city")
            connection.execute(f"alter table {old_name} rename to {new_name}")

    rename_table("draft", "places")
    with closing(Database(tmp_path / "a.db")) as database:
        app = create_app(DialogManager(TASK, "wizard", backend=database), store=tmp_path / "s.db")
        with TestClient(app, "http://127.0.0.1", client=("127.0.0.1", 1)) as client:
            path = f"/conversations/{client.post('/conversations', json={}).json()['id']}/turns"
            turn = {"turn": 1, "frames": "(Find)(city=Soria)"}
            rename_table("places", "hidden")
            response = client.post(path, json=turn)
            assert (response.status_code, "a.db" in response.text) == (503, False)
            rename_table("hidden", "places")
            assert client.post(path, json=turn).status_code == 200
