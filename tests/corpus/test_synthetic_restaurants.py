import csv
import subprocess
import sys
from pathlib import Path

from dihana_dm import read_corpus
from dihana_dm.bundled import CORPORA

SCRIPT = Path(__file__).parents[2] / "scripts" / "restaurant_corpus" / "generate.py"


def test_generator_reproduces_bundled_files(tmp_path):
    subprocess.run([sys.executable, SCRIPT, tmp_path], check=True)
    for name in ("synthetic-restaurants.jsonl", "synthetic-restaurants.csv"):
        assert (tmp_path / name).read_bytes() == (CORPORA / name).read_bytes()


def test_corpus_books_only_confirmed_values_of_listed_restaurants():
    with (CORPORA / "synthetic-restaurants.csv").open(encoding="utf-8") as file:
        names = {row["restaurant_name"] for row in csv.DictReader(file)}
    booking_count = 0
    for dialog in read_corpus(CORPORA / "synthetic-restaurants.jsonl"):
        for previous, turn in zip(dialog.turns, dialog.turns[1:], strict=False):
            if turn.service_call and turn.service_call.name == "ReserveTable":
                booking_count += 1
                assert turn.service_call.arguments == previous.answer_values
                assert turn.service_call.arguments["restaurant_name"] in names
                assert list(turn.user.acts) == ["Affirmation"]
    assert booking_count > 300
