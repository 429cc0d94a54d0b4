"""Writes one file of each stored kind, with the answers that later versions must give.

    PYTHONPATH=tests python tests/formats/write_files.py /tmp/format-files
    mv /tmp/format-files tests/formats/NUMBER

Run it once, for a release that changes a format. A model records the absolute path of its table,
hence the neutral directory. All of the data is synthetic.
"""

import json
import random
import shutil
import sys
import warnings
from contextlib import closing
from copy import replace
from itertools import combinations
from pathlib import Path

from fastapi.testclient import TestClient
from format_fixtures import STORE_TTL_SECONDS, TABLE_NAME, TODAY, load_manager, replay_turn
from labeling_fixtures import read_labelled_dialogs, write_transcripts
from text_corpus_fixtures import create_dialog

from dihana_dm import (
    Answer,
    Database,
    Dialog,
    DialogManager,
    Turn,
    UserTurn,
    optimize,
    read_corpus,
    write_corpus,
)
from dihana_dm.bundled import CORPORA
from dihana_dm.dialog.task_file import write_task
from dihana_dm.labeling.calls import UtteranceId, read_calls
from dihana_dm.labeling.edits import Member, NameGroup
from dihana_dm.labeling.transcript_session import TranscriptSession
from dihana_dm.policies.blend.policy import Blend
from dihana_dm.policies.neural import AeHcnCnn
from dihana_dm.serving.app import create_app

RAILWAY_TURNS = ["(Price@0.9)(Destination=Vigo@0.5)", "(Affirmation)", "(Departure-Date=tomorrow)"]
UNSURE_FOOD = UserTurn(hypotheses=[("(food=korean)", 0.6), ("(food=greek)", 0.3)])
TURNS = {
    "restaurants": [
        "a cheap Italian place in Old Town",
        "book it for two tomorrow at 8 pm",
        "no, make it 8:30",
        "yes",
    ],
    "tracker": [UNSURE_FOOD.to_json(), "(area=north)"],
    "composed": ["(field0)(field3)(field5)(field9)", "(field1)(field2)(field4)(field8)"],
    "domains": ["(taxi.destination=Roma)", "(hotel.area=north)", "(taxi.departure=Alpha)"],
    "optimized": RAILWAY_TURNS,
    "network": RAILWAY_TURNS,
    "rasa": ["order a lemon cake for Mia", "2", "yes please"],
}
DOMAIN_TASK = """
[domains.hotel]
attributes = ["area", "day"]
default_concept = "find"
concepts = { find = ["area", "day"] }

[domains.taxi]
attributes = ["departure", "destination"]
default_concept = "book"
concepts = { book = ["departure", "destination"] }
transactions = ["book"]
carry_over = { destination = "hotel.area" }
"""
DIALOG_TESTS = f"""[[dialogs]]
name = "reads the booking back"
today = "{TODAY}"
turns = [
  {{ user = "a cheap Italian place in Old Town", values = {{ area = "Old Town" }} }},
  {{ user = "book it for two tomorrow at 8 pm", text_contains = "January 7", done = false }},
]
"""


def build_tracking_dialogs():
    """Return dialogs in which the second hypothesis is right, which a tracker must learn."""
    rng, dialogs = random.Random(0), []
    for index in range(120):
        food, wrong_food = rng.sample(["greek", "korean", "thai"], 2)
        hypotheses = [(f"(food={wrong_food})", 0.6), (f"(food={food})", 0.3)]
        state = {"food": food}
        turns = (
            Turn(UserTurn(hypotheses=hypotheses), Answer("(Question:area:Nil)"), state=state),
            Turn(
                UserTurn(attributes={"area": "north"}),
                Answer("(Offer:name:name)"),
                state=state | {"area": "north"},
            ),
        )
        dialogs.append(Dialog(turns, id=str(index)))
    return dialogs


def build_composition_dialogs():
    """Return dialogs whose answers are all distinct, so that the policy composes its own."""
    fields = [f"field{index}" for index in range(10)]
    subsets = [subset for size in (1, 2, 3) for subset in combinations(fields, size)]
    answers = (Answer("".join(f"(Answer:{name}:Nil)" for name in names)) for names in subsets)
    return [
        Dialog((Turn(UserTurn(concepts=names), answer),))
        for names, answer in zip(subsets, answers, strict=True)
    ]


def build_managers(directory):
    """Return a manager for each key of `TURNS`."""
    restaurants = read_corpus(CORPORA / "synthetic-restaurants.jsonl")
    table_path = shutil.copy(CORPORA / "synthetic-restaurants.csv", directory / TABLE_NAME)
    (directory / "domains.toml").write_text(DOMAIN_TASK)
    network = AeHcnCnn(
        embedding_size=8, hidden_size=16, filters=4, autoencoder_size=8, latent_size=4, epochs=20
    )
    with warnings.catch_warnings(action="ignore"):
        return {
            "restaurants": DialogManager(policy=Blend(folds=2), backend=Database(table_path)).fit(
                restaurants[:80]
            ),
            "tracker": DialogManager().fit(build_tracking_dialogs()),
            "composed": DialogManager(policy=Blend(folds=2)).fit(build_composition_dialogs()),
            "domains": DialogManager(directory / "domains.toml", "wizard"),
            "optimized": optimize(DialogManager("dihana", "wizard"), calls=1000),
            "network": DialogManager("dihana", network).fit(read_corpus("synthetic-dihana")[:100]),
            "rasa": DialogManager.from_rasa(Path(__file__).parents[1] / "rasa" / "bakery"),
        }


def record_call(directory, name, action_names):
    """Return the turns of the model `name`, each with the state before it and its decision."""
    call, steps = load_manager(directory, name, action_names).start(today=TODAY), []
    for turn in TURNS[name]:
        steps.append({"state": call.state, "turn": turn, "decision": replay_turn(call, turn)})
    return {"actions": action_names, "steps": steps}


def write_store(directory, action_names):
    """Write a store whose one conversation waits for the yes to a booking, and return its id."""
    manager = load_manager(directory, "restaurants", action_names)
    app = create_app(manager, directory / "store.sqlite", ttl=STORE_TTL_SECONDS)
    with TestClient(app, "http://localhost") as client:
        conversation_id = client.post("/conversations", json={"today": TODAY}).json()["id"]
        for number, text in enumerate(TURNS["restaurants"][:-1], 1):
            body = {"turn": number, "words": text}
            client.post(f"/conversations/{conversation_id}/turns", json=body).raise_for_status()
    return conversation_id


def write_corpora(directory):
    """Write a corpus with every optional key, as JSON Lines and as a turn table."""
    dialogs = [
        read_corpus(CORPORA / "synthetic-restaurants.jsonl")[0],
        replace(create_dialog(random.Random(0)), id="coach", defaults={"origin": "York"}),
        build_tracking_dialogs()[0],
    ]
    for name in ("corpus.jsonl", "corpus.csv"):
        write_corpus(dialogs, directory / name)


def write_journal(directory):
    """Write raw transcripts, and the labelling page's edits of them: one named, one undone."""
    path = write_transcripts(directory / "transcripts.csv", read_labelled_dialogs()[:2])
    with closing(TranscriptSession(read_calls(path), directory / "labelled.jsonl")) as session:
        member = Member(UtteranceId(next(iter(session.calls)), 0))
        for name in ("FindRestaurant", "Mistake"):
            session.apply_edit(NameGroup((member,), (name,)))
        session.undo_edit(session.journal.revision)


def main():
    directory = Path(sys.argv[1])
    directory.mkdir()
    managers, calls = build_managers(directory), {}
    for name, manager in managers.items():
        manager.save(directory / f"{name}.dm")
        calls[name] = record_call(directory, name, list(manager.task.transactions))
    write_task(managers["restaurants"].task, directory / "restaurants.toml")
    write_task(managers["domains"].task, directory / "domains.toml")
    write_corpora(directory)
    write_journal(directory)
    (directory / "dialog_tests.toml").write_text(DIALOG_TESTS)
    conversation_id = write_store(directory, calls["restaurants"]["actions"])
    expected = {"calls": calls, "conversation_id": conversation_id}
    (directory / "answers.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
