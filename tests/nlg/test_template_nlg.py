import re
from copy import replace

import pytest

from dihana_dm import DialogManager, DihanaError, read_corpus, read_task
from dihana_dm.backends.protocol import Lookup
from dihana_dm.backends.query import query_backend
from dihana_dm.bundled import GRAMMARS
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.nlg.protocol import NlgContext
from dihana_dm.nlg.renderer import Renderer
from dihana_dm.nlg.template_nlg import TemplateNlg
from dihana_dm.nlg.templates import parse_template
from dihana_dm.railway import Timetable
from dihana_dm.tracking.rule_tracker import RuleTracker, create_situation
from dihana_dm.training.replay import replay_dialogs

TASK = read_task("dihana")
SENTENCES = re.compile(r"[¿A-ZÁ][^{}\[\]]*[.?]")
TRIP = "(Origin=Madrid)(Destination=Toledo)(Departure-Date=2027-03-24)"


def load_nlg(language):
    return TemplateNlg(GRAMMARS / language / "phrases.toml")


def generate_text(language, answer, turn, pending_answer="(Opening:Nil:Nil)"):
    tracker = RuleTracker()
    situation = tracker.commit_answer(
        TASK, create_situation(TASK), TASK.resolve_answer(pending_answer)
    )
    situation = tracker.update_state(TASK, situation, UserTurn.from_input(turn))
    situation, lookup = query_backend(Timetable(), TASK, situation)
    return load_nlg(language).generate_text(answer, NlgContext(TASK, situation, lookup, {}))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{a} and {b.c}", "x and 2.50"),
        ("{a}[ {missing}][ {zero}]", "x 0"),
        (["{missing}", "{?a=y}no", "{?a=x}yes"], "yes"),
        ("{items:word}", "one, other and other"),
        ("{day:date} {minutes:span}", "3/24 1h5"),
        (r"\[{a}\] {quoted}", "[x] {a}"),
        ("{a.upper}{a.__class__}", None),
    ],
)
def test_render_template_fills_slots(template, expected):
    parts = {"date": parse_template("{weekday}/{day}"), "span": parse_template("{hours}h{minutes}")}
    scope = {"a": "x", "b": {"c": 2.5}, "zero": 0, "items": [1, 2, 3], "quoted": "{a}"}
    scope |= {"day": "2027-03-24", "minutes": 65}
    renderer = Renderer(parts, {"word": {"1": "one", "*": "other"}})
    assert renderer.render_template(parse_template(template), scope) == expected


@pytest.mark.parametrize(
    ("language", "answer", "turn", "expected"),
    [
        ("es", "(Confirmation:Departure-Hour:Destination)(Confirmation:Origin:Origin)",
         "(Destination=Granada)", "¿Quiere saber los horarios desde Valencia a Granada?"),
        ("es", "(Confirmation:Date:Date)", TRIP, "¿Quiere viajar el miércoles 24 de marzo?"),
        ("es", "(Confirmation:Arrival-Hour:Arrival-Hour)", "(Arrival-Hour=before 01:30)",
         "¿Quiere viajar llegando antes de la 1:30?"),
        ("es", "(Confirmation:Date:Date)", "(Hour)", "¿Qué día quiere viajar?"),
        ("es", "(Answer:Price:Price)(New-Query:Nil:Nil)", TRIP,
         "El billete cuesta 5,50 euros por trayecto en clase turista. ¿Desea algo más?"),
        ("en", "(Answer:Departure-Hour:Nil)", TRIP + "(Order-Number=1)",
         "That's the Regional that leaves Madrid-Atocha at 7:00 am and arrives at 8:01 am."),
        ("en", "(Answer:Trip-Time:Nil)", TRIP, "The journey takes 1 hour and 1 minute."),
        ("en", "(Answer:Price:Nil)", TRIP + "(Class=cama)",
         "That route has no sleeper class; it has standard class."),
        ("en", "(Answer:Services:Nil)", TRIP + "(Services)(Services=smoking)",
         "The timetable says nothing about a smoking area."),
        ("en", "(Answer:Price:Nil)", "(Destination=Londres)",
         "I'm sorry, my timetable has no station in London."),
    ],
)  # fmt: skip
def test_generate_text_states_answer(language, answer, turn, expected):
    assert generate_text(language, answer, turn) == expected


def test_generate_text_repeats_pending_question_after_failure():
    text = generate_text(
        "en", "(Not-Understood:Nil:Nil)", {"text": "mmm"}, "(Question:Destination:Nil)"
    )
    assert text == "Sorry, I didn't understand. Where would you like to go?"


@pytest.mark.parametrize("language", ["es", "en"])
def test_generate_text_states_values_of_every_corpus_answer(language, shared):
    nlg, timetable = load_nlg(language), Timetable()
    corpus = read_corpus("synthetic-dihana")[:150] + read_corpus(
        shared / "bench" / "dihana-test.jsonl"
    )
    for example in (example for dialog in replay_dialogs(TASK, corpus) for example in dialog):
        for situation, lookup in (
            query_backend(timetable, TASK, example.situation),
            (example.situation, Lookup()),
        ):
            text = nlg.generate_text(example.answer, NlgContext(TASK, situation, lookup, {}))
            assert SENTENCES.fullmatch(text)
            assert not re.search(r"None|  | [,.?]", text)
            if language == "es" and "Origin" in TASK.get_field_names(
                TASK.resolve_answer(example.answer).confirmed_mask
            ):
                assert TASK.get_values(situation.register).get("Origin", "") in text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('Class = "Which class', 'Klass = "Which class', r"no template for \[asks\] Class"),
        ("\ncloses =", "\nshuts =", r"\[says\] closes"),
        ("\nWaiting =", "\nWait =", r"\[says\] Waiting"),
        ('"from {Origin', '"from {Orign', "nearest known one is 'Origin'"),
        ("{Class:class_names}", "{Class:clas}", ":clas"),
        ('"{prices}", "{offline}"]', '"{prices}"]', r"\[fulfils\] Price: needs a last text"),
        ('fare = "{price}', 'fare = "{prices}', "uses itself"),
        ("Anything else?", "Anything [else?", "never closed"),
        ("[asks]", "[questions]", "questions"),
        ("[asks]", "[asks", "not valid TOML"),
    ],
)
def test_fit_rejects_invalid_phrase_file(tmp_path, old, new, cause):
    path = tmp_path / "p.toml"
    path.write_text(
        (GRAMMARS / "en" / "phrases.toml").read_text("utf-8").replace(old, new), "utf-8"
    )
    corpus = tmp_path / "c.jsonl"
    corpus.write_text('{"turns": [{"user": "(Hour)", "answer": "(Waiting:Nil:Nil)"}]}')
    with pytest.raises(DihanaError, match=rf"p\.toml.*{cause}"):
        DialogManager("dihana", "nb", phrases=path).fit(corpus)


def test_manager_has_no_text_without_language():
    call = DialogManager(replace(TASK, languages={}), "wizard").start()
    assert call.respond("(Hour)").text is None
    with pytest.raises(DihanaError, match="needs a grammar"):
        call.hear("hola")


def test_cached_formatter_still_reads_enclosing_scope():
    parts = {"span": parse_template("{minutes}[ {unit}]"), "unit": parse_template("{unit_name}")}
    renderer, template = Renderer(parts, {}), parse_template("{length:span}")
    scopes = [{"length": 5}, {"length": 5, "unit_name": "min"}, {"length": 5}]
    assert [renderer.render_template(template, scope) for scope in scopes] == ["5", "5 min", "5"]
