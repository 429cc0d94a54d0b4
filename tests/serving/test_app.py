import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dihana_dm import DialogManager, read_corpus

USER_TURNS = [
    "(Price)(Origin=Madrid)(Destination=Granada@0.4)",
    "(Affirmation)",
    "(Negation)",
]
EMMA = """<emma:emma version="1.0" xmlns:emma="http://www.w3.org/2003/04/emma">
  <emma:interpretation id="a" emma:confidence="0.4" emma:tokens="to Granada">
    <destination>Granada</destination>
  </emma:interpretation></emma:emma>"""
NLSML = """<result><interpretation confidence="40">
  <instance><destination>Granada</destination></instance><input mode="speech">to Granada</input>
</interpretation></result>"""
TOKEN = "a-token-for-these-tests"


def start_conversation(client, **body):
    response = client.post("/conversations", json=body)
    assert response.status_code == 201
    return f"/conversations/{response.json()['id']}"


def post_turn(client, path, turn, frames):
    return client.post(f"{path}/turns", json={"turn": turn, "frames": frames})


def test_replies_match_python_api_for_complete_call(create_client, wizard_manager, store_address):
    client, conversation = (
        create_client(store_address),
        wizard_manager.start(today="2027-03-01"),
    )
    path = start_conversation(client, today="2027-03-01")
    replies = []
    for turn_index, frames in enumerate(USER_TURNS, 1):
        replies.append(post_turn(client, path, turn_index, frames).json())
        expected = conversation.respond(frames).to_json()
        for key in "answer", "text", "probability", "source", "register", "values", "outcome":
            assert replies[-1][key] == expected[key]
    assert replies[0]["register"] == "010001200001000"
    assert [reply["done"] for reply in replies] == [False, False, True]
    opening, *turns = client.get(path).json()["turns"]
    assert (opening["turn"], opening["text"], turns) == (0, conversation.opening.text, replies)

    after_end = post_turn(client, path, 4, "(Hour)")
    assert (after_end.status_code, "has ended" in after_end.text) == (409, True)
    assert client.delete(path).status_code == 204
    after_deletion = (
        client.get(path),
        client.delete(path),
        post_turn(client, path, 1, USER_TURNS[0]),
    )
    assert [response.status_code for response in after_deletion] == [404, 404, 404]


@pytest.mark.parametrize(
    "content",
    [
        {"frames": {"attributes": {"Destination": {"value": "Granada", "confidence": 0.4}}}},
        {"words": "to Granada", "confidence": 0.4},
        {"words": [["to Granada", 0.4], ["mumble", 0.1]]},
        {"words": {"words": [["to", 0.9], ["Granada", 0.4]]}},
        {"emma": EMMA},
        {"nlsml": NLSML, "scale": 100},
    ],
)
def test_turn_keeps_confidence_in_every_input_format(create_client, content):
    client = create_client()
    reply = client.post(f"{start_conversation(client)}/turns", json={"turn": 1, **content}).json()
    assert reply["user"]["attributes"] == {"Destination": {"value": "Granada", "confidence": 0.4}}
    assert reply["register"][6] == "2"


def test_reply_includes_results_and_explanation_on_request(create_client):
    client, frames = create_client(), "(Price)(Origin=Madrid)(Destination=Granada@0.8)"
    assert not post_turn(client, start_conversation(client), 1, frames).json().keys() & {
        "results",
        "explanation",
    }
    body = {"turn": 1, "frames": frames, "results": True, "explain": True}
    reply = client.post(f"{start_conversation(client)}/turns", json=body).json()
    assert reply["results"][0]["price"] > 0
    assert reply["explanation"]["reasons"][0] == f"Answer: {reply['answer']}"
    destination = {"name": "Destination", "kind": "attribute", "value": "Granada"}
    assert reply["explanation"]["fields"][6] == destination | {"confidence": 0.8}


def test_reply_names_active_domain(create_client, tmp_path):
    domain = '[domains.{}]\nattributes = ["day"]\nconcepts = {{ find = ["day"] }}\n'
    (task_path := tmp_path / "city.toml").write_text(domain.format("hotel") + domain.format("taxi"))
    client = create_client(manager=DialogManager(task_path, "wizard"))
    path = start_conversation(client)
    post_turn(client, path, 1, "(hotel.find)")
    post_turn(client, path, 2, "(taxi.find)")
    assert [turn.get("domain") for turn in client.get(path).json()["turns"]] == [
        None,
        "hotel",
        "taxi",
    ]


def test_request_defaults_override_service_defaults(create_client):
    client = create_client(defaults={"Origin": "Bilbao", "Class": "preferente"})
    opening = client.get(start_conversation(client, defaults={"Origin": "Vigo"})).json()["turns"][0]
    assert opening["values"] == {"Origin": "Vigo", "Class": "preferente"}


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        (b"", "truncated"),
        (b"{turn: 1}", "malformed"),
        (b"[]", "Expected `object`"),
        (b'{"frames": "(Hour)"}', "missing required field `turn`"),
        (b'{"turn": 0, "frames": "(Hour)"}', ">= 1"),
        (b'{"turn": 1001, "frames": "(Hour)"}', "<= 1000"),
        (b'{"turn": 1}', "exactly one of"),
        (b'{"turn": 1, "frames": "(Hour)", "words": "hi"}', "exactly one of"),
        (b'{"turn": 1, "text": "hi"}', "unknown field `text`"),
        (b'{"turn": 1, "frames": "(Hour)", "confidence": 0.2}', "frames carry their own"),
        (b'{"turn": 1, "words": "hi", "confidence": 80}', "<= 1.0"),
        (b'{"turn": 1, "frames": "(Huor)"}', "'Hour'"),
        (b'{"turn": 1, "frames": "(Hour@7)"}', "from 0 to 1"),
        (b'{"turn": 1, "frames": {"concepts": {"Hour": -1' + b"0" * 400 + b"}}}", "from 0 to 1"),
        (b'{"turn": 1, "words": "caf\xe9"}', "not valid"),
        (b'{"turn": 1, "words": "\\ud800"}', "not valid"),
        (b'{"turn": 1, "words": "' + b"a " * 6000 + b'"}', "10,000 characters"),
        (b'{"turn": 1, "words": ' + b"[" * 50_000 + b"]" * 50_000 + b"}", "nested too deeply"),
        (b'{"turn": 1, "emma": "<emma"}', "EMMA"),
        (b'{"turn": 1, "nlsml": ""}', "NLSML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_turn_returns_422_and_keeps_turn_index(create_client, body, expected_message):
    client = create_client()
    path = start_conversation(client)
    response = client.post(f"{path}/turns", content=body)
    assert response.status_code == 422
    assert expected_message in response.json()["detail"]
    assert post_turn(client, path, 1, "(Hour)").status_code == 200


NAMES = st.sampled_from(
    [
        "concepts",
        "attributes",
        "acts",
        "text",
        "context",
        "words",
        "confidence",
        "value",
        "Hour",
        "Origin",
        "Closing",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


def test_arbitrary_json_never_returns_500(create_client):
    client = create_client()

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(["frames", "words", "defaults", "today"]), JSON)
    def check_status(key, value):
        if key in ("defaults", "today"):
            response = client.post("/conversations", content=json.dumps({key: value}))
        else:
            body = json.dumps({"turn": 1, key: value})
            response = client.post(f"{start_conversation(client)}/turns", content=body)
        assert response.status_code in (200, 201, 422)

    check_status()


def test_body_size_limit_is_exact(create_client):
    client = create_client()
    statuses = [
        client.post("/conversations", content=b"{}".ljust(size)).status_code
        for size in (256 * 1024, 256 * 1024 + 1)
    ]
    assert statuses == [201, 413]


def test_backend_failure_returns_500_without_detail_and_allows_retry(create_client):
    failures = [OSError("the password is hunter2")]

    def query_backend(concepts, values):
        if failures:
            raise failures.pop()
        return {"when": {1, 2}, "what": OSError}, {}

    client = create_client(manager=DialogManager("dihana", "wizard", backend=query_backend))
    path, body = start_conversation(client), {"turn": 1, "frames": "(Hour)", "results": True}
    failed = client.post(f"{path}/turns", json=body)
    assert (failed.status_code, "hunter2" in failed.text) == (500, False)
    results = client.post(f"{path}/turns", json=body).json()["results"]
    assert results == {"when": [1, 2], "what": "<class 'OSError'>"}


def test_conversation_ids_are_long_and_random(create_client):
    client = create_client()
    ids = [start_conversation(client).rpartition("/")[2] for _ in range(40)]
    assert all(re.fullmatch(r"[\w-]{24}", id) for id in ids)
    assert all(len(set(column)) > 10 for column in zip(*ids, strict=True))


def test_token_is_required_except_for_health_and_pages(create_client):
    client = create_client(token=TOKEN)
    client.headers["Authorization"] = f"bearer {TOKEN}"
    path = start_conversation(client)
    assert client.get("http://calls.example/metrics").status_code == 200
    for header in "", TOKEN, f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}":
        client.headers["Authorization"] = header
        responses = [client.post("/conversations"), client.get(path), client.delete(path)]
        responses += [post_turn(client, path, 1, "(Hour)"), client.get("/metrics")]
        assert {(r.status_code, r.headers["WWW-Authenticate"]) for r in responses} == {
            (401, "Bearer")
        }
    assert {client.get(path).status_code for path in ("/", "/health", "/docs")} == {200}


@pytest.mark.parametrize(
    ("url", "headers", "status"),
    [
        ("http://localhost:8000", {"Origin": "http://localhost:8000"}, 201),
        ("http://127.0.0.1", {"Host": "[::1]:8000"}, 201),
        ("http://127.0.0.1", {"Host": "calls.example"}, 403),
        ("http://127.0.0.1", {"Host": "[oops"}, 403),
        ("http://127.0.0.1", {"Origin": "https://calls.example"}, 403),
        ("http://127.0.0.1", {"Origin": "null"}, 403),
        ("http://192.0.2.1", {"Host": "localhost"}, 403),
    ],
)
def test_only_same_origin_loopback_is_served_without_token(create_client, url, headers, status):
    """The client calls the application in this process; the URL only fills in the request."""
    assert create_client().post(f"{url}/conversations", headers=headers).status_code == status


def test_metrics_count_each_applied_turn_once(create_client, trained_manager):
    from prometheus_client.parser import text_string_to_metric_families

    client, conversation = (
        create_client(manager=trained_manager),
        trained_manager.start(),
    )
    first_turn = str(read_corpus("synthetic-dihana")[0].turns[0].user)
    turns = [
        first_turn,
        "(No-Input)",
        "(Price@0.2)(Services@0.2)(Arrival-Hour=10:00@0.2)",
        "(Transfer)",
    ]
    seen = [conversation.respond(frames).seen for frames in turns]
    assert (seen[0], seen[2]) == (True, False)
    path = start_conversation(client)
    for turn_index, frames in enumerate(turns, 1):
        post_turn(client, path, turn_index, frames)
        post_turn(client, path, turn_index, frames)
    post_turn(client, path, 9, "(Hour)")
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = {
        " ".join([sample.name.removeprefix("dihana_dm_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }
    expected = {
        "conversations_total": 1,
        "turns_total": 4,
        "turn_seconds_count": 4,
        "fallback_ratio": 0.25,
        "unseen_ratio": seen.count(False) / 4,
        "outcomes_total transferred": 1,
        "errors_total 409": 1,
    }
    assert {name: samples[name] for name in expected} == expected


def test_openapi_document_matches_reply(create_client):
    client = create_client()
    document = client.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(document))) <= set(schemas)
    turns = document["paths"]["/conversations/{id}/turns"]["post"]
    example = turns["requestBody"]["content"]["application/json"]["example"]
    reply = client.post(f"{start_conversation(client)}/turns", json=example).json()
    assert set(reply) == set(schemas["Reply"]["required"])


def test_app_serves_when_mounted_under_prefix(wizard_manager, tmp_path):
    fastapi = pytest.importorskip("fastapi")
    from fastapi.testclient import TestClient

    from dihana_dm.serving.app import create_app

    parent_app = fastapi.FastAPI()
    parent_app.mount("/dm", create_app(wizard_manager, tmp_path / "a.sqlite"))
    assert TestClient(parent_app, "http://localhost").post("/dm/conversations").status_code == 201


def test_call_log_yields_trainable_corpus(create_client, store_address, tmp_path):
    log = tmp_path / "calls.jsonl"
    log.write_text('{"turns": [{"user": "(Closing)", "answer": "(Closing:Nil:Nil)"}]}')
    client = create_client(store_address, log=log)
    post_turn(client, start_conversation(client), 1, "(Hour)")  # still open
    path = start_conversation(client)
    replies = [
        post_turn(client, path, turn_index, frames).json()
        for turn_index, frames in enumerate(USER_TURNS, 1)
    ]
    post_turn(client, path, 3, USER_TURNS[2])
    _, logged_dialog = corpus = read_corpus(log)
    assert [(turn.answer, turn.answer_text) for turn in logged_dialog.turns] == [
        (reply["answer"], reply["text"]) for reply in replies
    ]
    assert logged_dialog.turns[0].user.attributes["Destination"] == ("Granada", 0.4)
    assert "matches" in logged_dialog.turns[0].user.context
    conversation = DialogManager("dihana", "nb").fit(corpus).start()
    assert [conversation.respond(frames).answer for frames in USER_TURNS] == [
        r["answer"] for r in replies
    ]
