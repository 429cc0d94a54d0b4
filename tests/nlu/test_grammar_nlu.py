import json
import subprocess
import sys
import unicodedata
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dihana_dm import DialogManager, DihanaError, UserTurn

ANSWERED = "(Answer:Departure-Hour:Departure-Hour)(New-Query:Nil:Nil)"

FRAMES = [
    ("es", "Sí, me gustaría conocer los horarios y los precios desde Valencia.",
     "(Affirmation)(Hour)(Price)(Origin=Valencia)"),
    ("es", "¿Cuánto tarda el Talgo de Lleida a A Coruña?",
     "(Trip-Time)(Train-Type=Talgo)(Origin=Lérida)(Destination=La Coruña)"),
    ("es", "¿qué tipo de tren es el último?", "(Train-Type)(Order-Number=last)"),
    ("es", "¿tiene cafetería?", "(Services)(Services=cafe)"),
    ("es", "en primera clase si es posible", "(Class=preferente)"),
    ("es", "si es posible en AVE", "(Train-Type=AVE)"),
    ("es", "salir mañana por la mañana y llegar el jueves antes de las cuatro",
     "(Departure-Date=2027-01-05)(Departure-Hour=05:00-13:00)"
     "(Arrival-Date=2027-01-07)(Arrival-Hour=before 16:00)"),
    ("es", "¿a qué hora llega el de las siete?", "(Hour)(Departure-Hour=07:00)"),
    ("es", "Ávila Cáceres", "(Origin=Ávila)(Destination=Cáceres)"),
    ("es", "a Sevilla en vez de a Cádiz", "(Destination=Sevilla)"),
    ("es", "¿puede repetir?", "(Not-Understood)"),
    ("es", "repítame el precio", "(Price)"),
    ("es", "quiero hablar con una persona", "(Transfer)"),
    ("es", "volver a empezar", "(Restart)"),
    ("es", "buenas tardes, ¿qué tiempo hace?", ""),
    ("en", "How much is first class from Seville to Málaga?",
     "(Price)(Class=preferente)(Origin=Sevilla)(Destination=Málaga)"),
    ("en", "I need to be in Madrid by 9 tomorrow",
     "(Destination=Madrid)(Arrival-Hour=before 09:00)(Arrival-Date=2027-01-05)"),
    ("en", "How long does the second one take?", "(Trip-Time)(Order-Number=2)"),
    ("en", "what kind of train is it, and can I bring my bike?",
     "(Train-Type)(Services)(Services=bicycles)"),
    ("en", "No, to Bilbao, not Burgos", "(Negation)(Destination=Bilbao)"),
    ("en", "May I have the times, please?", "(Hour)"),
    ("en", "That's all, goodbye", "(Closing)"),
]  # fmt: skip

# Counted from Monday 4 January 2027.
DATES = {
    "es": {
        "hoy": "2027-01-04", "pasado mañana": "2027-01-06", "el próximo viernes": "2027-01-08",
        "el lunes": "2027-01-04", "el lunes que viene": "2027-01-11",
        "el jueves de la semana que viene": "2027-01-14", "este fin de semana": "2027-01-09",
        "la semana que viene, el viernes": "2027-01-15", "dentro de tres días": "2027-01-07",
        "el treinta y uno de marzo": "2027-03-31", "el 2 de enero": "2028-01-02",
        "el día veintitrés": "2027-01-23", "el día 3": "2027-02-03",
        "el veintinueve de febrero": "2028-02-29", "el 5/4/2028": "2028-04-05",
        "el nueve de abril de dos mil veintinueve": "2029-04-09",
        "el primero de mayo": "2027-05-01",
        "entre el veintiséis y el treinta de junio": "2027-06-26", "2027-03-24": "2027-03-24",
        "el primer fin de semana de marzo": "2027-03-06", "el último día de abril": "2027-04-30",
        "el cinco de abril, no, mañana": "2027-01-05", "el viernes o el sábado": "2027-01-08",
        "el treinta y uno de junio": None,
    },
    "en": {
        "the day after tomorrow": "2027-01-06", "next Friday": "2027-01-08",
        "Friday next week": "2027-01-15", "March 24th": "2027-03-24", "in a week": "2027-01-11",
        "the twenty-first of May": "2027-05-21", "on the 3rd": "2027-02-03",
        "Friday the 15th": "2027-01-15", "24 March 2028": "2028-03-24", "3/24/2027": "2027-03-24",
        "the last Sunday of February": "2027-02-28", "Christmas Eve": "2027-12-24",
        "the second of April": "2027-04-02", "5/4/2027": None,
    },
}  # fmt: skip
HOURS = {
    "es": {
        "antes de las cuatro": "before 16:00", "a las nueve": "09:00", "a las 06:30": "06:30",
        "a las siete menos cuarto de la tarde": "18:45", "a la una y media": "13:30",
        "a partir de las dieciséis cuarenta y cinco": "after 16:45", "16:30": "16:30",
        "entre las siete y las nueve de la noche": "19:00-21:00",
        "de las diez a las dos": "10:00-14:00",
        "por la tarde, después de las siete": "after 19:00", "a las doce de la noche": "24:00",
        "a las dos de la madrugada": "02:00", "a las doce del mediodía": "12:00",
        "entre las once de la noche y la una": "23:00-01:00", "por la noche": "20:00-03:00",
        "a las ocho de la mañana": "08:00", "a la una de la noche": "01:00",
    },
    "en": {
        "at 4": "16:00", "at 4am": "04:00", "after half past six pm": "after 18:30",
        "at quarter to eight in the evening": "19:45", "before noon": "before 12:00",
        "between 9 and 11 am": "09:00-11:00", "from 10 to 2": "10:00-14:00", "12:15 am": "00:15",
        "at ten thirty": "10:30", "at 12 pm": "12:00", "at five past nine": "09:05",
    },
}  # fmt: skip


def cases(table):
    return [(language, *case) for language in table for case in table[language].items()]


def unaccented(text):
    return "".join(
        c for c in unicodedata.normalize("NFD", text) if (c.isalnum() and c.isascii()) or c == " "
    )


@pytest.mark.parametrize(("language", "text", "frame"), FRAMES)
def test_frames_however_the_words_are_written(hear, language, text, frame):
    for written in text, text.upper(), unaccented(text), unicodedata.normalize("NFD", text):
        turn, _ = hear(language, written)
        assert turn[:3] == UserTurn.from_notation(frame)[:3]
        assert turn.text == written


@pytest.mark.parametrize(("language", "text", "day"), cases(DATES))
def test_dates(hear, language, text, day):
    assert hear(language, text)[1].get("Departure-Date") == day


@pytest.mark.parametrize(("language", "text", "hours"), cases(HOURS))
def test_hours(hear, language, text, hours):
    _, values = hear(language, text)
    assert values.get("Departure-Hour") == hours
    assert "Departure-Date" not in values


@settings(max_examples=60)
@given(st.dates(date(2000, 1, 1), date(2090, 1, 1)), st.integers(0, 6))
def test_next_weekday_is_within_the_coming_week(hear, today, weekday):
    name = ["lunes", "martes", "miércoles", "jueves", "viernes", "sábado", "domingo"][weekday]
    day = date.fromisoformat(hear("es", f"el próximo {name}", today=today)[1]["Departure-Date"])
    assert day.weekday() == weekday
    assert 1 <= (day - today).days <= 7


def test_now_needs_a_moment(hear):
    _, values = hear("en", "the next train", today=datetime(2027, 1, 4, 17, 5))
    assert values["Departure-Hour"] == "after 17:05"
    assert "Departure-Hour" not in hear("en", "the next train")[1]


@pytest.mark.parametrize(
    ("answer", "field"),
    [
        ("(Question:Origin:Nil)", "Origin"),
        ("(Question:Destination:Nil)", "Destination"),
        ("(Confirmation:Origin:Origin)", "Origin"),
        ("(Confirmation:Destination:Destination)", "Destination"),
        ("(Confirmation:Departure-Hour:Destination)(Confirmation:Origin:Origin)", "Origin"),
        (ANSWERED, "Destination"),
    ],
)
def test_a_bare_name_fills_the_field_in_question(hear, answer, field):
    assert hear("es", "a Granada", answer, "Bilbao")[0].attributes.keys() == {field}
    misheard = "(Not-Understood:Nil:Nil)"
    assert hear("es", "a Granada", answer, "mmm", misheard, "Bilbao")[1][field] == "Bilbao"


def test_a_bare_day_keeps_the_month_in_question(hear):
    for first in "el 9 de abril", "en abril":
        assert (
            hear("es", first, "(Question:Date:Nil)", "el 12")[1]["Departure-Date"] == "2027-04-12"
        )


def test_no_closes_only_after_anything_else(hear):
    assert "Closing" in hear("es", "a Soria", ANSWERED, "no")[0].acts
    assert "Closing" in hear("es", "a Soria", ANSWERED, "vale, gracias")[0].acts
    assert "Closing" in hear("es", "a Soria", ANSWERED, "sí", "(Question:Nil:Nil)", "no")[0].acts
    assert "Closing" in hear("en", "to Soria", ANSWERED, "okay, thanks")[0].acts
    assert (
        "Closing" not in hear("es", "a Soria", "(Confirmation:Origin:Origin)", "no gracias")[0].acts
    )
    assert "Closing" not in hear("es", "a Soria", ANSWERED, "no, quiero ir a Narnia")[0].acts


def test_going_to_the_default_origin_withdraws_it(hear):
    assert "Origin" not in hear("es", "quiero ir a Valencia")[1]


def test_a_follow_up_drops_what_it_makes_stale(hear):
    start = "es", "el segundo Talgo de Madrid a Soria el viernes", ANSWERED
    assert hear(*start, "el precio")[1]["Order-Number"] == "2"
    assert hear(*start, "el siguiente")[1]["Order-Number"] == "3"
    assert "Order-Number" not in hear(*start, "¿y por la tarde?")[1]
    assert "Train-Type" not in hear(*start, "¿y a Teruel?")[1]
    assert "Departure-Date" not in hear(*start, "para llegar el sábado")[1]


def trip(values):
    return tuple(map(values.get, ("Origin", "Destination", "Departure-Date", "Departure-Hour")))


def test_a_planned_return_trip(hear):
    script = ["de Bilbao a Madrid el viernes a las 9, y vuelvo el domingo por la tarde"]
    out = "Bilbao", "Madrid", "2027-01-08", "09:00"
    back = "Madrid", "Bilbao", "2027-01-10", "13:00-21:00"
    assert trip(hear("es", *script)[1]) == out
    for words, leg in (
        ("¿y la vuelta?", back),
        ("el precio de la vuelta", back),
        ("¿y la ida?", out),
    ):
        script += ANSWERED, words
        assert trip(hear("es", *script)[1]) == leg


def test_the_way_back_comes_after_the_way_out(hear):
    start = "en", "Bilbao to Madrid on 19 March at 9", ANSWERED
    back = "Madrid", "Bilbao", "2027-03-22", None
    assert trip(hear(*start, "and coming back on Monday?")[1]) == back
    assert trip(hear(*start, "and the return?")[1]) == ("Madrid", "Bilbao", None, None)
    assert trip(hear(*start, "and the return?", "(Question:Date:Nil)", "Monday")[1]) == back


def test_a_restart_forgets_the_way_back_but_not_the_day(hear):
    script = "Bilbao to Madrid today, back on Sunday", ANSWERED, "start over", "(Opening:Nil:Nil)"
    _, values = hear("en", *script, "Soria to Teruel tomorrow", ANSWERED, "and the return?")
    assert trip(values) == ("Teruel", "Soria", None, None)
    assert hear("en", *script, "tomorrow")[1]["Departure-Date"] == "2027-01-05"


def test_confidences(hear):
    assert (
        str(hear("es", "horarios a Soria", confidence=0.4)[0])
        == "(Hour@0.4)(Destination=Soria@0.4)"
    )
    words = {"words": [["horarios", 0.95], ["eh", 0.1], ["a", 0.9], ["Soria", 0.5]]}
    assert str(hear("es", words, confidence=0.8)[0]) == "(Hour@0.8)(Destination=Soria@0.5)"
    words = {"words": [("de Madrid", 0.9), ("a Granada", 0.4)]}
    assert str(hear("es", words)[0]) == "(Origin=Madrid@0.9)(Destination=Granada@0.4)"
    rivals = [("horarios a Coria", 0.1), ("horarios a Soria", 0.5), ("horarios a Segovia", 0.3)]
    assert str(hear("es", rivals)[0]) == "(Hour@0.9)(Destination=Soria@0.5)"
    assert str(hear("es", [("a Soria", 0.9), ("a Segovia", 0.6)])[0]) == "(Destination=Soria@0.6)"
    assert str(hear("es", [("achoria", 0.6), ("a Soria", 0.3)])[0]) == "(Destination=Soria@0.3)"
    assert str(hear("es", "  ")[0]) == str(hear("es", [])[0]) == "(No-Input)"


@pytest.mark.parametrize(
    "words",
    [
        None,
        7,
        b"hola",
        [("a", 2)],
        [("a",)],
        {"txt": "a"},
        {"words": "a"},
        "a" * 10_001,
        ["a"] * 101,
    ],
)
def test_bad_input_leaves_the_call_as_it_was(managers, words):
    call = managers["es"].start()
    before = call.state
    with pytest.raises(DihanaError):
        call.hear(words)
    assert call.state == before


VOCABULARY = """de a Madrid Valencia Soria el la las 5 12 31 0 9999 mañana viernes febrero
vuelta ida y entre antes más tarde siguiente anterior último no sí gracias
precio llegar menos cuarto noche"""


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(VOCABULARY.split()), max_size=7).map(" ".join), max_size=6)
)
def test_any_call_gets_words_and_survives_json(managers, utterances):
    manager = managers["es"]
    call = manager.start(today="2027-01-04")
    for words in utterances:
        resumed = manager.resume(json.loads(json.dumps(call.state)))
        decision = call.hear(words)
        assert decision.text.endswith((".", "?"))
        assert resumed.hear(words).values == decision.values
        if decision.done:
            break


def run_without(modules, code, *arguments):
    blocked = (
        f"import sys; sys.modules.update(dict.fromkeys({modules!r})); from dihana_dm import *\n"
    )
    command = [sys.executable, "-c", blocked + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_saved_model_hears_every_language_without_the_compiler(managers, tmp_path):
    managers["en"].save(tmp_path / "m.dm")
    code = """
for language, words in (None, "to Seville"), ("es", "a Sevilla"):
    call = DialogManager.load(sys.argv[1], language=language).start()
    print(call.opening.text.split()[0], call.hear(words).values["Destination"])"""
    done = run_without(["pynini", "lxml"], code, tmp_path / "m.dm")
    assert done.stdout.split() == ["Welcome", "Sevilla", "Bienvenido", "Sevilla"]


def test_custom_grammar_without_pynini_fails_only_on_text(tmp_path):
    pytest.importorskip("pynini")
    grammar_path, model_path = tmp_path / "custom.grxml", tmp_path / "m.dm"
    grammar_path.write_text(
        '<grammar root="main"><rule id="main"><item repeat="1-9">Soria</item>'
        '<tag>out.Destination = "Soria"</tag></rule></grammar>'
    )
    code = """
manager = DialogManager("dihana", "wizard", grammar=sys.argv[2])
manager.save(sys.argv[1])
print(manager.start().respond("(Origin=Soria)(Hour)").text)
manager.start().hear("Soria")"""
    result = run_without(["pynini"], code, model_path, grammar_path)
    assert result.stdout.startswith("¿")
    assert "[fst]" in result.stderr.splitlines()[-1]
    assert DialogManager.load(model_path).start().hear("Soria").values["Destination"] == "Soria"


def test_unknown_language_and_bad_day(managers):
    with pytest.raises(DihanaError, match="no language 'fr'; it has es, en"):
        DialogManager("dihana", "wizard", language="fr")
    with pytest.raises(DihanaError, match="today must be a date"):
        managers["es"].start(today="Friday")


@pytest.mark.parametrize(
    ("language", "picks", "asks", "position", "hours"),
    [
        ("es", "el segundo", "uno más tarde", "3", None),
        ("en", "the last one", "anything earlier?", "last-1", None),
        ("en", "the first one after 9 am", "anything earlier?", None, "before 09:00"),
        ("en", "to Bilbao", "anything later?", None, None),
    ],
)
def test_later_and_earlier_go_by_the_hour_or_else_by_the_train(
    hear, language, picks, asks, position, hours
):
    _, values = hear(language, picks, ANSWERED, asks)
    assert (values.get("Order-Number"), values.get("Departure-Hour")) == (position, hours)
