from dataclasses import replace

import pytest

from dihana_dm import Corpus, UserTurn, evaluate
from dihana_dm.errors import InputError
from dihana_dm.evaluation.nlu_measures import find_worst_turns, summarize_nlu
from dihana_dm.evaluation.records import ParsedTurn

PARSED_TURNS = [
    ParsedTurn(0, index, UserTurn.from_notation(expected), UserTurn.from_notation(predicted))
    for index, (expected, predicted) in enumerate(
        [
            ("(Hour)(To=Soria)", "(Hour)(To=SORIA)"),
            ("(To=Soria)", "(To=Segovia@0.55)"),
            ("(Affirmation)(Price)", "(Affirmation)"),
            ("(Negation)", "(Negation)(Hour@0.95)"),
        ]
    )
]


def replace_texts(corpus, convert_text):
    def convert_turn(turn):
        return replace(turn, user=turn.user._replace(text=convert_text(turn.user.text)))

    return Corpus(replace(each, turns=tuple(map(convert_turn, each.turns))) for each in corpus)


def test_summarize_nlu_matches_manual_counts():
    summary = summarize_nlu(PARSED_TURNS)
    assert (summary["names_exact"], summary["frame_exact"]) == (50, 25)
    assert summary["item_f1"] == 66.67  # 4 right of 6 predicted and 6 expected
    assert summary["calibration_error"] == pytest.approx((0.55 + 0.95) / 6, abs=1e-4)
    errors = {x["name"]: (x["missed"], x["spurious"], x["wrong_value"]) for x in summary["items"]}
    assert list(errors.items())[:3] == [
        ("To", (0, 0, 1)),
        ("Hour", (0, 1, 0)),
        ("Price", (1, 0, 0)),
    ]


def test_find_worst_turns_ranks_confident_errors_first():
    assert [turn.turn_index for turn in find_worst_turns(PARSED_TURNS, 9)] == [3, 1, 2]


def test_evaluate_scores_policy_on_nlu_output(text_corpus):
    train, test = text_corpus[:30], text_corpus[30:]

    def summarize(test_corpus, input):
        return evaluate(train, test=test_corpus, policies="nb", input=input).to_json()

    garbled = replace_texts(test, lambda _: "blah blah")
    clean_summary, garbled_summary = summarize(test, "text"), summarize(garbled, "text")
    assert clean_summary["nlu"]["frame_exact"] > 95
    assert clean_summary["nlu"]["turns"] == test.turn_count
    assert garbled_summary["nlu"]["names_exact"] < 5
    assert clean_summary["policies"]["nb"]["all"]["exact"] > 80
    assert garbled_summary["policies"]["nb"]["all"]["exact"] < 30
    assert "nlu" not in summarize(garbled, "frames")


def test_write_html_lists_worst_turns_as_text(text_corpus, tmp_path):
    pytest.importorskip("matplotlib")
    test = replace_texts(text_corpus[:1], lambda _: "<b>blah</b>")
    evaluation = evaluate(text_corpus[:10], test=test, policies="nb", input="text")
    evaluation.write_html(tmp_path / "report.html")
    worst_turns = (tmp_path / "report.html").read_text().partition('id="nlu-turns"')[2]
    assert "<td>&lt;b&gt;blah&lt;/b&gt;<br>" in worst_turns
    assert "From text, the NLU found all names in" in repr(evaluation)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input": "words"}, "input must be one of frames, text"),
        ({"nlu": "statistical"}, "nlu requires input='text'"),
        ({"input": "text"}, r"user\.text"),
    ],
)
def test_evaluate_rejects_invalid_input(text_corpus, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(replace_texts(text_corpus, lambda _: ""), policies="nb", **options)
