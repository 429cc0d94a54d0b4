"""Raw transcripts stripped from the bundled restaurant corpus, and a served log."""

import csv
import json
from functools import cache
from pathlib import Path

from dihana_dm import read_corpus

CORPORA = Path(__file__).parents[1] / "corpora"
TABLE_PATH = CORPORA / "synthetic-restaurants.csv"


@cache
def read_labelled_dialogs():
    return read_corpus(CORPORA / "synthetic-restaurants.jsonl")


def write_transcripts(path, dialogs):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["call", "date", "speaker", "text"])
        for dialog in dialogs:
            for turn in dialog.turns:
                writer.writerow([dialog.id, dialog.today, "Caller", turn.user.text])
                writer.writerow([dialog.id, dialog.today, "Agent", turn.answer_text])
    return path


def write_served_log(path):
    def build_turn(text, answer, **items):
        return {"user": {"text": text, **items}, "answer": answer, "answer_text": f"Re: {text}"}

    ask, confirm = "(Question:date:Nil)", "(Confirmation:date:date)"
    goodbye = build_turn("bye", "(Closing:Nil:Nil)", acts=["Closing"])
    request = build_turn("a table", ask, concepts=["ReserveTable"])
    friday = build_turn("Friday", confirm, attributes={"date": "2027-01-08"})
    unsure = build_turn(
        "Fri", confirm, attributes={"date": {"value": "2027-01-08", "confidence": 0.2}}
    )
    calls = {
        "fine": [request, friday, goodbye],
        "unsure": [request, unsure, goodbye],
        "corrected": [request, friday, build_turn("no", ask, acts=["Negation"]), goodbye],
        "abandoned": [request],
        "transferred": [build_turn("a person", "(Transfer:Nil:Nil)", acts=["Transfer"])],
        "looping": [request, build_turn("on Friday", ask), build_turn("Friday!", ask)],
    }
    dialogs = ({"id": key, "today": "2027-01-06", "turns": turns} for key, turns in calls.items())
    path.write_text("".join(json.dumps(dialog) + "\n" for dialog in dialogs))
    return path
