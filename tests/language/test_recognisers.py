import json

import pytest

from dihana_dm import DihanaError, read_task
from dihana_dm.language.recognisers import read_emma, read_nlsml, read_rasa

TASK = read_task("dihana")
CITIES = {"to_city": "Destination"}


def wrap_emma(body):
    return f'<emma:emma xmlns:emma="http://www.w3.org/2003/04/emma">{body}</emma:emma>'


def read_sample(shared, name):
    return next((shared / "recogniser").rglob(f"*{name}.xml")).read_bytes()


def test_readers_accept_published_samples(shared):
    for directory, reader in ("emma", read_emma), ("nlsml", read_nlsml):
        paths = list((shared / "recogniser" / directory).iterdir())
        assert len(paths) >= 10
        for path in paths:
            turn = reader(path.read_bytes()).turn(TASK)
            assert turn.text or turn.attributes or turn.acts


def test_read_emma_scores_published_samples(shared):
    merged = read_emma(read_sample(shared, "pre014")).turn(TASK)  # 0.9, 0.7, 0.3 and 0.1
    assert str(merged) == "(Origin=Boston@0.45)(Destination=Denver@0.95)"
    assert merged.text == "from boston to denver"
    (derived,) = read_emma(read_sample(shared, "pre121")).hypotheses
    assert derived.confidence == 0.8
    annotated = read_emma(read_sample(shared, "pre052")).hypotheses
    assert [hypothesis.confidence for hypothesis in annotated] == [0.75, 0.68]


@pytest.mark.parametrize(
    ("number", "frame", "has_text"),
    [
        ("01", "(Destination=Pittsburgh@0.6)", True),
        ("05", "(Destination=Pittsburgh@0.6)", True),
        ("06", "(Destination=Boston, MA@0.5)", True),
        ("08", "", True),
        ("09", "(Destination=Pittsburgh@0.6)", True),
        ("10", "(No-Input)", False),
    ],
)
def test_read_nlsml_extracts_published_samples(shared, number, frame, has_text):
    turn = read_nlsml(read_sample(shared, f"speech_{number}"), names=CITIES).turn(TASK)
    assert (str(turn), bool(turn.text)) == (frame, has_text)


def test_read_nlsml_requires_explicit_scale(hear):
    document = (
        '<result><interpretation confidence="{}"><input>a Soria</input></interpretation></result>'
    )
    assert (
        str(hear("es", read_nlsml(document.format(1), scale=100))[0]) == "(Destination=Soria@0.01)"
    )
    assert str(hear("es", read_nlsml(document.format(1)))[0]) == "(Destination=Soria)"
    with pytest.raises(DihanaError, match="scale=100"):
        read_nlsml(document.format(60))


def test_word_confidences_reach_items(hear):
    frame = "(Price@0.9)(Destination=Soria@0.4)"
    scored = wrap_emma(
        '<emma:interpretation emma:tokens="precio a Soria" emma:token-score="0.9 0.8 0.4"/>'
    )
    assert str(hear("es", read_emma(scored))[0]) == frame
    nested = """<result><interpretation><input><input confidence="90">precio</input>
        <input confidence="40">a Soria</input></input></interpretation></result>"""
    assert str(hear("es", read_nlsml(nested, 100))[0]) == frame


def test_slot_values_are_resolved_by_grammar(hear):
    document = wrap_emma(
        """<emma:interpretation emma:confidence="0.8"><intent>price</intent><date>tomorrow</date>
        <origin>Boston</origin><destination emma:confidence="0.3">Seville</destination>
        <meal>fish</meal></emma:interpretation>"""
    )
    assert str(hear("en", read_emma(document))[0]) == (
        "(Price@0.8)(Departure-Date=2027-01-05@0.8)(Origin=Boston@0.8)(Destination=Sevilla@0.3)"
    )


def test_read_emma_distinguishes_silence_from_failure():
    silent = read_emma(wrap_emma('<emma:interpretation emma:no-input="true"/>')).turn(TASK)
    failed = read_emma(wrap_emma('<emma:interpretation emma:uninterpreted="true"/>')).turn(TASK)
    assert (str(silent), str(failed), bool(failed.text)) == ("(No-Input)", "", True)


def test_read_rasa_maps_intents_and_entities(hear):
    parse = {
        "text": "yes, how much to Soria tomorrow",
        "intent": {"name": "affirm+ask_price", "confidence": 0.9},
        "entities": [
            {"entity": "city", "role": "destination", "value": "Soria",
             "confidence_entity": 0.8, "confidence_role": 0.6},
            {"entity": "time", "value": "2027-01-05T00:00:00.000+01:00", "confidence": 1.0,
             "additional_info": {"grain": "day"}},
        ],
    }  # fmt: skip
    recognition = read_rasa(json.dumps(parse), {"ask_price": "Price", "time": "Departure-Date"})
    frame = "(Affirmation@0.9)(Price@0.9)(Destination=Soria@0.6)(Departure-Date=2027-01-05)"
    assert str(recognition.turn(TASK)) == str(hear("en", recognition)[0]) == frame
    unsure = {"text": "hmm", "intent": {"name": "nlu_fallback", "confidence": 0.7}, "entities": []}
    assert str(read_rasa(unsure).turn(TASK)) == ""


@pytest.mark.parametrize(
    ("reader", "document", "cause"),
    [
        (read_emma, "<result/>", "not <emma:emma>"),
        (
            read_emma,
            wrap_emma("<emma:interpretation><emma:lattice/></emma:interpretation>"),
            "lattice",
        ),
        (read_emma, wrap_emma('<emma:interpretation emma:confidence="nan"/>'), "confidence"),
        (read_nlsml, "<result>\n<a></result>", "line 2"),
        (read_nlsml, '<!DOCTYPE r [<!ENTITY e "x">]><result>&e;</result>', "entities"),
        (read_nlsml, " " * 1_000_001, "limit"),
        (read_nlsml, None, "text or bytes"),
        (read_rasa, "{", "JSON"),
        (read_rasa, "[]", "expected"),
        (read_rasa, '{"intent": {"name": "a", "confidence": 3}}', "confidence"),
    ],
    ids=range(10),
)
def test_readers_reject_invalid_document(reader, document, cause):
    with pytest.raises(DihanaError, match=cause):
        reader(document)


def test_readers_accept_documented_keywords():
    recognitions = [
        read_emma(xml=wrap_emma('<emma:interpretation emma:tokens="hola"/>')),
        read_nlsml(xml="<result><interpretation><input>hola</input></interpretation></result>"),
        read_rasa(json='{"text": "hola", "intent": null}'),
    ]
    assert [recognition.turn(TASK).text for recognition in recognitions] == ["hola"] * 3


def build_bound(timestamp, grain):
    return timestamp and {"value": f"2027-01-{timestamp}:00.000+01:00", "grain": grain}


def build_duckling_result(text, grain, *candidates):
    """Each candidate is a timestamp such as "08T17:00", or a (from, to) pair of them."""
    values = [
        build_bound(entry, grain)
        if isinstance(entry, str)
        else {key: build_bound(end, grain) for key, end in zip(("from", "to"), entry, strict=True)}
        for entry in candidates
    ]
    value = values[0].get("value") or {key: end and end["value"] for key, end in values[0].items()}
    details = values[0] | {"values": values}
    entity = {"entity": "time", "text": text, "value": value, "additional_info": details}
    return {"text": text, "intent": None, "entities": [entity]}


@pytest.mark.parametrize("attribute", ["Departure-Date", "Departure-Hour"])
@pytest.mark.parametrize(
    ("text", "grain", "candidates", "expected_date", "expected_hour"),
    [
        ("Friday", "day", ["08T00:00", "15T00:00"], ("2027-01-08", 1), None),
        ("Friday at 5 pm", "hour", ["08T17:00", "15T17:00"], ("2027-01-08", 1), "17:00"),
        ("at 5 am", "hour", ["05T05:00", "06T05:00"], None, "05:00"),
        ("before 5 pm", "hour", [(None, "04T17:00"), (None, "05T17:00")], None, "before 17:00"),
        ("after 6 am tomorrow", "hour", [("05T06:00", None)], ("2027-01-05", 1), "after 06:00"),
        ("2 to 6pm tomorrow", "hour", [("05T14:00", "05T19:00")], ("2027-01-05", 1), "14:00-18:00"),
        (
            "4:30-6:15 am today",
            "minute",
            [("04T04:30", "04T06:16")],
            ("2027-01-04", 1),
            "04:30-06:15",
        ),
        ("tonight", "hour", [("04T18:00", "05T00:00")], ("2027-01-04", 1), "18:00-24:00"),
        ("this weekend", "hour", [("08T18:00", "11T00:00")], ("2027-01-08", 0.5), None),
        ("next week", "week", ["11T00:00"], ("2027-01-11", 0.5), None),
    ],
)
def test_read_rasa_keeps_date_and_both_bounds(
    hear, attribute, text, grain, candidates, expected_date, expected_hour
):
    recognition = read_rasa(build_duckling_result(text, grain, *candidates), {"time": attribute})
    expected = {
        "Departure-Date": expected_date,
        "Departure-Hour": expected_hour and (expected_hour, 1),
    }
    for turn in recognition.turn(TASK), hear("en", recognition)[0]:
        assert {name: turn.attributes.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("start", "end", "expected"), [(0, None, "at least 0"), (None, 20, "at most 20"), (5, 9, "5-9")]
)
def test_read_rasa_keeps_bounds_of_number_interval(start, end, expected):
    entity = {"entity": "amount-of-money", "value": {"from": start, "to": end}}
    (hypothesis,) = read_rasa({"intent": None, "entities": [entity]}).hypotheses
    assert hypothesis.slots[0].value == expected


@pytest.mark.parametrize(
    ("mode", "tokens", "meaning", "expected"),
    [
        ("dtmf", "1", "yes", "(Affirmation@0.8)"),
        ("dtmf", "2", "false", "(Negation@0.8)"),
        ("dtmf", "1", "<reply>yes</reply>", "(Affirmation@0.8)"),
        ("dtmf", "3", "Price", "(Price@0.8)"),
        ("speech", "a la capital", "a Madrid", "(Destination=Madrid@0.8)"),
        ("speech", "a Soria", "", "(Destination=Soria@0.8)"),
    ],
)
def test_meaning_replaces_words(hear, mode, tokens, meaning, expected):
    nlsml = f"""<result><interpretation confidence="0.8"><instance>{meaning}</instance>
        <input mode="{mode}">{tokens}</input></interpretation></result>"""
    content = meaning if "<" in meaning else f"<emma:literal>{meaning}</emma:literal>"
    emma = wrap_emma(
        f'<emma:interpretation emma:confidence="0.8" emma:mode="{mode}" emma:tokens="{tokens}">'
        f"{content}</emma:interpretation>"
    )
    assert str(hear("es", read_nlsml(nlsml))[0]) == str(hear("es", read_emma(emma))[0]) == expected
