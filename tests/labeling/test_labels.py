import pytest

from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.dialog.answer import Answer
from dihana_dm.errors import InputError
from dihana_dm.labeling.labels import Label, Span, build_answer, list_answer_items, normalize_items
from dihana_dm.labeling.spot_checks import estimate_accuracy

SPANS = (Span(0, 4, "name", "Roma"), Span(5, 9, "area", "Soho"))


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (["Confirmation"], "(Confirmation:name:name)(Confirmation:area:area)"),
        (["Offer:Find"], "(Offer:Find:area,name)"),
        (["Answer:area", "Offer:Find"], "(Answer:area:area)(Offer:Find:name)"),
        (["New-Query", "Notify-Failure:Book"], "(Notify-Failure:Book:Nil)(New-Query:Nil:Nil)"),
        (["Answer", "name=Roma"], "(Answer:name:name)(Answer:area:area)"),
        (["Answer:Price:Class"], "(Answer:Price:Class)"),
    ],
)
def test_build_answer_fills_omitted_levels_from_spans(items, expected):
    assert build_answer(Label(tuple(items), SPANS)) == expected


@pytest.mark.parametrize(
    "text", ["(Closing:Nil:Nil)", "(Answer:Price:Nil)", "(Offer:Find:b,a)(Question:date:Nil)"]
)
def test_list_answer_items_round_trips_logged_answer(text):
    assert build_answer(Label(list_answer_items(Answer(text)))) == text


def test_normalize_items_restores_known_letter_case():
    items = normalize_items([" question : DATE", "(closing)"], Speaker.AGENT, ["date"])
    assert items == ("Closing", "Question:date")


@pytest.mark.parametrize(
    ("speaker", "items"),
    [
        ("agent", []),
        ("agent", ["Question:"]),
        ("agent", ["a,b"]),
        ("agent", ["parking=yes"]),
        ("caller", ["a:b"]),
        ("caller", ["a="]),
    ],
)
def test_normalize_items_rejects_malformed_item(speaker, items):
    with pytest.raises(InputError):
        normalize_items(items, Speaker(speaker))


def test_estimate_accuracy_equals_wilson_interval_of_latest_checks():
    from scipy.stats import binomtest

    estimate = estimate_accuracy((False,) * 50 + (True,) * 32)
    expected = binomtest(32, 40).proportion_ci(method="wilson")
    assert estimate == pytest.approx((0.8, expected.low, expected.high, 40), abs=1e-4)
    assert estimate_accuracy((True,) * 4) is None
