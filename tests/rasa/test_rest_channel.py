import json
import time
from contextlib import contextmanager

import pytest
from starlette.testclient import TestClient

from dihana_dm import DialogManager
from dihana_dm.serving.app import create_app

PATH = "/webhooks/rest/webhook"
TOKEN = "a-token-for-this-test"


@pytest.fixture
def open_client(load_bakery, tmp_path):
    @contextmanager
    def open_test_client(manager=None, **options):
        app = create_app(manager or load_bakery(), tmp_path / "store.db", **options)
        with TestClient(app, base_url="http://127.0.0.1") as client:
            yield client

    return open_test_client


def post_message(client, message, sender="ana"):
    response = client.post(PATH, json={"sender": sender, "message": message, "metadata": {}})
    assert response.status_code == 200, response.text
    return response.json()


def test_webhook_returns_messages_with_buttons_and_images(open_client):
    with open_client() as client:
        post_message(client, "I want a cake")
        assert post_message(client, "when do you open") == [
            {"recipient_id": "ana", "text": "We open at nine."},
            {"recipient_id": "ana", "image": "hours.png"},
            {
                "recipient_id": "ana",
                "text": "Which flavour?",
                "buttons": [{"title": "Lemon", "payload": '/inform{"flavour": "lemon"}'}],
            },
        ]


def test_webhook_keeps_senders_apart_across_restart(open_client, executions, tmp_path):
    with open_client(log=tmp_path / "calls.jsonl") as client:
        post_message(client, "order 2 lemon cakes for Mia")
    with open_client(log=tmp_path / "calls.jsonl") as client:
        post_message(client, "yes", sender="bo")
        assert not executions
        assert post_message(client, "/affirm")[0]["text"] == "Your order is placed."
        post_message(client, "/affirm")
    assert len(executions) == 1


def test_webhook_begins_again_after_expiry(open_client, tmp_path):
    log_path = tmp_path / "calls.jsonl"
    with open_client(ttl=1, log=log_path) as client:
        post_message(client, "order a lemon cake")
        time.sleep(1.2)
        assert post_message(client, "I want a cake")[0]["text"] == "Which flavour?"
    assert "order a lemon cake" in json.dumps(log_path.read_text())


def test_webhook_serves_other_model_and_begins_again_after_closing(open_client):
    with open_client(DialogManager("dihana", "wizard", language="en")) as client:
        replies = [post_message(client, text) for text in ("goodbye", "trains to Soria") * 2]
    assert replies[0] != replies[1]
    assert replies[1][0]["text"]


def test_webhook_logs_each_call_of_sender_after_log_was_unwritable(open_client, tmp_path):
    log_path, texts = tmp_path / "calls.jsonl", ["trains to Soria", "trains to Bilbao"]
    with open_client(DialogManager("dihana", "wizard", language="en"), log=log_path) as client:
        log_path.unlink(missing_ok=True)
        log_path.mkdir()
        for text in texts:
            post_message(client, text)
            post_message(client, "goodbye")
        log_path.rmdir()
    calls = [json.loads(line) for line in log_path.read_text().splitlines()]
    assert len({call["id"] for call in calls}) == 2
    assert {call["turns"][0]["user"]["text"] for call in calls} == set(texts)


def test_webhook_applies_access_rules_and_validates_body(open_client):
    body = {"sender": "ana", "message": "hi"}
    with open_client() as client:
        assert client.post(PATH, json=body, headers={"Origin": "http://a.test"}).status_code == 403
        assert client.post(PATH, json={"message": "hi"}).status_code == 422
        assert PATH in client.get("/openapi.json").json()["paths"]
    with open_client(token=TOKEN) as client:
        assert client.post(PATH, json=body).status_code == 401
        assert client.post(PATH, json=body, headers={"Authorization": f"Bearer {TOKEN}"}).is_success
