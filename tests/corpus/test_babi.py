import json
from copy import replace

import pytest

from dihana_dm import DihanaError, read_corpus
from dihana_dm.corpus.readers.babi.templates import parse_answer

CALL = """\
1 <SILENCE>\tHello , welcome to the Cambridge restaurant system . How may I help you ?
2 moderately priced thai food\tWhat part of town do you have in mind?
3 book a cheap flight\tSorry I didn't catch that. Could you please repeat?
4 hmm\tCould you please repeat that?
5 i dont care\tapi_call thai R_location moderate
6 bangkok_city R_cuisine thai
7 bangkok_city R_phone bangkok_city_phone
8 <SILENCE>\tbangkok_city serves thai food
9 phone number\tThe phone number of bangkok_city is bangkok_city_phone
10 thank you good bye\t you are welcome
"""
KNOWLEDGE_BASE = "1 bangkok_city R_cuisine thai\n1 bangkok_city R_price moderate\n"


@pytest.fixture
def read_babi(tmp_path):
    def read_babi(text, **options):
        (tmp_path / "dialog-babi-task6-dstc2-kb.txt").write_text(KNOWLEDGE_BASE)
        (tmp_path / "calls.txt").write_bytes(text.encode())
        return read_corpus(tmp_path / "calls.txt", **options)

    return read_babi


def test_babi_reader_extracts_turns_and_context(read_babi):
    turns = read_babi(CALL)[0].turns
    assert [(str(turn.user), turn.answer.label) for turn in turns] == [
        ("", "(Opening:Nil)"),
        ("(price=moderate)(food=thai)", "(Question:area)"),
        ("(price=cheap)", "(Not-Understood:Nil)"),
        ("", "(Not-Understood:could-you-please-repeat-that)"),
        ("(area=dontcare)", "(Waiting:api_call)"),
        ("", "(Answer:name-serves-food-food)"),
        ("(phone)", "(Answer:the-phone-number-of-name-is-phone)"),
        ("(Closing)", "(Closing:Nil)"),
    ]
    assert [turn.out_of_domain for turn in turns] == [False, False, True, *[False] * 5]
    # The out-of-domain "cheap" is not tracked, and results appear only after the query.
    assert turns[4].user.context == {
        "any_area": True,
        "open": "",
        "matches": "one",
        "matches_as_heard": "one",
        "food_served": True,
    }
    assert turns[5].user.context == {
        **turns[4].user.context,
        "read_back_right": True,
        "query": "food,price",
        "query_is_current": True,
        "results": "one",
        "all_offered": False,
    }
    assert turns[6].user.context["all_offered"] is True


@pytest.mark.parametrize(
    "reply",
    ["api_call welsh north cheap", "Sorry I didn't catch that. Could you please repeat?", "Hm"],
)
def test_babi_user_turn_is_independent_of_its_answer(read_babi, reply):
    lines = CALL.splitlines()
    original = {turn.line: turn.user for turn in read_babi(CALL).turns()}
    for line_number, user in original.items():
        user_text = lines[line_number - 1].split("\t")[0]
        changed = "\n".join([*lines[: line_number - 1], f"{user_text}\t{reply}"])
        assert read_babi(changed)[0].turns[-1].user == user


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", " \n\n"),
        lambda text: text.replace("\n\n", "\n").rstrip(),
    ],
)
def test_babi_reader_ignores_whitespace_variants(read_babi, transform):
    clean = read_babi(f"{CALL}\n{CALL}")
    assert len(clean) == 2
    assert read_babi(transform(f"{CALL}\n{CALL}")) == clean


@pytest.mark.parametrize(
    ("line", "cause"), [("11 no tab here", "a tab"), ("hello\tthere", "its number")]
)
def test_babi_reader_reports_malformed_line(read_babi, line, cause):
    with pytest.raises(DihanaError, match=f"calls.txt, line 11: .*{cause}"):
        read_babi(CALL + line)


def test_babi_reader_warns_without_knowledge_base(read_babi, tmp_path, caplog):
    answers = [turn.answer for turn in read_babi(CALL).turns()]
    assert not caplog.text
    (tmp_path / "dialog-babi-task6-dstc2-kb.txt").unlink()
    assert [turn.answer for turn in read_corpus(tmp_path / "calls.txt").turns()] == answers
    assert "no dialog-babi-task6-dstc2-kb.txt in the same directory" in caplog.text


def test_babi_context_flags_incorrect_read_back(read_babi):
    turns = read_babi(
        CALL.splitlines()[0]
        + "\n2 thai food\tDid you say you are looking for a restaurant in the north of town?"
        + "\n3 no\tWhat part of town do you have in mind?"
    )[0].turns
    assert turns[2].user.context == {
        "open": "price",
        "read_back_right": False,
        "matches": "one",
        "matches_as_heard": "none",
        "food_served": True,
    }


def test_babi_reader_reads_simulated_tasks(read_babi):
    turns = read_babi(
        "1 resto_rome_cheap_thai_1stars R_phone resto_rome_cheap_thai_1stars_phone\n"
        "2 resto_rome_cheap_thai_1stars R_location rome\n"
        "3 a table in rome\twhat do you think of this option: resto_rome_cheap_thai_1stars\n"
        "4 their phone\there it is resto_rome_cheap_thai_1stars_phone\n"
    )[0].turns
    assert [(str(turn.user), turn.answer.acts[0].topic) for turn in turns] == [
        ("(area=rome)", "what-do-you-think-of-this-option-name"),
        ("(phone)", "here-it-is-phone"),
    ]


def test_babi_task_6_has_expected_sizes_and_labels(shared, babi_splits):
    train, test = ({turn.answer.label for turn in part.turns()} for part in babi_splits)
    assert [(len(part), part.turn_count) for part in babi_splits] == [(1618, 14404), (1117, 11237)]
    assert (len(train), len(train | test)) == (57, 61)
    assert not any(turn.out_of_domain for part in babi_splits for turn in part.turns())
    candidates = (shared / "babi/dialog-babi-task6-dstc2-candidates.txt").read_text().splitlines()
    assert {parse_answer(line[2:].strip()).label for line in candidates} == train | test
    foods = {turn.user.attributes.get("food", [""])[0] for turn in babi_splits[1].turns()}
    assert {"corsica", "north_american"} <= foods  # A candidates-only value and a two-word one.


def test_google_sim_reader_matches_independent_conversion(shared):
    dialogs_by_id = {dialog.id: dialog for dialog in read_corpus(shared / "sim-M")}
    assert len(dialogs_by_id) == 725
    for dialog in read_corpus(shared / "bench/movies-test.jsonl"):
        for expected, turn in zip(dialog.turns, dialogs_by_id[dialog.id].turns, strict=True):
            # The reference conversion omits "dontcare" and accepted values, and has denied ones.
            compared_names = expected.user.attributes.keys() | turn.user.attributes.keys()
            if "Negation" in turn.user.acts:
                compared_names &= turn.user.attributes.keys()
            if "Affirmation" in turn.user.acts:
                compared_names &= expected.user.attributes.keys()
            actual_values, expected_values = (
                {
                    name: attribute
                    for name, attribute in user.attributes.items()
                    if name in compared_names and attribute.value != "dontcare"
                }
                for user in (turn.user, expected.user)
            )
            assert (replace(turn.user, attributes=actual_values), turn.answer) == (
                replace(expected.user, attributes=expected_values),
                expected.answer,
            )


@pytest.mark.parametrize(
    ("reply", "cause"), [({}, "'system_acts' is missing"), ({"system_acts": 3}, "not iterable")]
)
def test_google_sim_reader_reports_malformed_dialog(tmp_path, reply, cause):
    turn = {"user_acts": [], "user_utterance": {"text": "hi"}}
    (tmp_path / "train.json").write_text(json.dumps([{"turns": [turn]}, {"turns": [turn, reply]}]))
    with pytest.raises(DihanaError, match=f"train.json, dialog 2: .*{cause}"):
        read_corpus(tmp_path / "train.json")
