"""Replacing the model of a running server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from serving_fixtures import DEADLINE_SECONDS, wait_until

from dihana_dm import DialogManager, Task
from dihana_dm.errors import StateError

pytest.importorskip("fastapi")
httpx = pytest.importorskip("httpx2")

from dihana_dm.serving.http.deployment import Deployment  # noqa: E402

DRINKS = Task({"Order": (("Drink",), ("Size",))}, ("Drink", "Size"), name="drinks")
PIZZAS = Task({"Order": (("Topping",),)}, ("Topping",), name="pizzas")


def test_serve_deploys_new_model_without_losing_turns(start_server, tmp_path):
    DialogManager(DRINKS, "wizard").save(model_path := tmp_path / "bot.dm")
    url, _ = start_server(model_path)
    is_finished = Event()

    with (
        httpx.Client(base_url=url, trust_env=False, timeout=DEADLINE_SECONDS) as client,
        ThreadPoolExecutor(1) as pool,
    ):

        def start_call():
            return f"/conversations/{client.post('/conversations', json={}).json()['id']}/turns"

        def send_turn(path, index, frames):
            response = client.post(path, json={"turn": index, "frames": frames})
            assert response.status_code == 200, response.text
            return response.json()

        def run_calls():
            call_count = 0
            while not (call_count and is_finished.is_set()):
                path, call_count = start_call(), call_count + 1
                send_turn(path, 1, "(Order)")
                send_turn(path, 2, "(Transfer)")
            return call_count

        old_call = start_call()
        send_turn(old_call, 1, "(Order)(Drink=tea)")
        traffic = pool.submit(run_calls)
        try:
            model_path.write_bytes(model_path.read_bytes()[:-30])
            wait_until(lambda: client.get("/health").json().get("reload_failed"))
            assert "Drink" in send_turn(start_call(), 1, "(Order)")["answer"]

            DialogManager(PIZZAS, "wizard").save(model_path)
            wait_until(lambda: client.get("/health").json()["task"] == "pizzas")
        finally:
            is_finished.set()
        assert traffic.result() > 0
        assert "reload_failed" not in client.get("/health").json()
        assert "Topping" in send_turn(start_call(), 1, "(Order)")["answer"]
        assert send_turn(old_call, 2, "(Size=big)")["values"] == {"Drink": "tea", "Size": "big"}


def test_restore_state_prefers_newest_compatible_manager():
    old, compatible, other = (DialogManager(task, "wizard") for task in (DRINKS, DRINKS, PIZZAS))
    deployment, state = Deployment(old, ttl=60), list(old.start().state)
    deployment.replace_manager(compatible)
    deployment.replace_manager(other)
    deployment.release_unused_managers()
    assert asyncio.run(deployment.restore_state(state))[0] is compatible


def test_release_unused_managers_drops_manager_after_ttl():
    old = DialogManager(DRINKS, "wizard")
    deployment = Deployment(old, ttl=0)
    deployment.replace_manager(DialogManager(PIZZAS, "wizard"))
    deployment.release_unused_managers()
    with pytest.raises(StateError, match="another model"):
        asyncio.run(deployment.restore_state(old.start().state))
