from contextlib import closing

import pytest
from labeling_fixtures import write_served_log

pytest.importorskip("fastapi")

from fastapi.testclient import TestClient

from dihana_dm.labeling.calls import read_calls
from dihana_dm.labeling.review_session import ReviewSession
from dihana_dm.serving.labeling.app import MAX_BODY_BYTES, create_labeling_app
from dihana_dm.serving.labeling.operations import OPERATIONS
from dihana_dm.testing.dialogs.cases import read_dialog_tests

TOKEN = "a-token-for-these-tests"


@pytest.fixture
def session(tmp_path):
    calls = read_calls(write_served_log(tmp_path / "log.jsonl"))
    with closing(ReviewSession(calls, tmp_path / "out.jsonl")) as session:
        yield session


def create_client(session, token=None):
    app = create_labeling_app(session, session.output.with_suffix(".toml"), token)
    return TestClient(app, base_url="http://127.0.0.1")


@pytest.mark.parametrize(
    ("token", "headers", "expected_status"),
    [
        (None, {"Origin": "http://other.test"}, 403),
        (None, {"Host": "other.test"}, 403),
        (TOKEN, {}, 401),
        (TOKEN, {"Authorization": "Bearer wrong"}, 401),
    ],
)
def test_every_operation_has_access_rules_of_service(session, token, headers, expected_status):
    client = create_client(session, token)
    statuses = {client.post(f"/api/{name}", headers=headers).status_code for name in OPERATIONS}
    assert statuses == {expected_status}


@pytest.mark.parametrize(
    ("name", "body", "expected_status"),
    [
        ("edit", "{", 422),
        ("edit", '{"edit": {"edit": "name", "members": [], "items": []}}', 422),
        ("edit", '{"edit": {"edit": "review", "call_key": "x", "turn_count": 1}}', 422),
        ("undo", '{"revision": 0}', 422),
        ("groups", "", 422),
        ("train", "", 422),
        ("chat", '{"texts": []}', 422),
        ("status", " " * (MAX_BODY_BYTES + 1), 413),
    ],
    ids=range(8),
)
def test_invalid_request_gets_cause_and_stores_nothing(session, name, body, expected_status):
    response = create_client(session).post(f"/api/{name}", content=body)
    assert (response.status_code, session.journal.revision) == (expected_status, 0)
    assert response.json()["detail"]


def test_undo_from_stale_tab_keeps_edit_of_other_tab(session):
    client = create_client(session)
    edits = [
        {"edit": "review", "call_key": key, "turn_count": 1} for key in list(session.calls)[:2]
    ]
    first, _ = [client.post("/api/edit", json={"edit": edit}).json() for edit in edits]
    assert client.post("/api/undo", json={"revision": first["revision"]}).status_code == 409
    assert client.post("/api/status").json()["reviewed_count"] == 2


def test_keep_test_twice_adds_one_test(session):
    client = create_client(session)
    for _ in range(2):
        path = client.post("/api/test", json={"id": [next(iter(session.calls)), 3]}).json()["path"]
    assert len(read_dialog_tests(path)) == 1


def test_keep_test_expects_absence_of_removed_value(session):
    client = create_client(session)
    key = next(iter(session.calls))
    edit = {"edit": "name", "members": [{"id": [key, 2]}], "items": []}
    assert client.post("/api/edit", json={"edit": edit}).status_code == 200
    [case] = read_dialog_tests(client.post("/api/test", json={"id": [key, 3]}).json()["path"])
    assert case.turns[-1].values == {"date": ""}
