"""The induced NLG, through `DialogManager`, on small logs with known content."""

import json
import re
import zipfile
from random import Random

import pytest
import tomli
from click.testing import CliRunner

from dihana_dm import Answer, Dialog, DialogManager, Turn, UserTurn, read_corpus
from dihana_dm.backends.protocol import EMPTY_LOOKUP, Lookup
from dihana_dm.cli.main import main
from dihana_dm.errors import InputError
from dihana_dm.nlg.protocol import NlgContext

pytestmark = pytest.mark.filterwarnings("ignore:actions= has no function")

TASK = """
attributes = ["doctor", "day", "hour", "guests", "phone", "parking", "fee"]
[concepts]
Find = []
Book = ["doctor", "day", "hour"]
phone = []
parking = []
fee = []
[roles]
Offer = "fulfils"
Inform-Count = "fulfils"
Notify-Success = "fulfils"
Notify-Failure = "rejects"
[transactions.Book]
success = "(Notify-Success:Book:Nil)"
failure = "(Notify-Failure:Book:Nil)"
"""
READ_BACK = "(Confirmation:doctor:doctor)(Confirmation:day:day)(Confirmation:hour:hour)"
OFFER = "(Inform-Count:Find:Nil)(Offer:Find:doctor)"
BOOKING = {"doctor": "Okafor", "day": "2027-01-08", "hour": "09:30"}
DOCTORS = ["Abara", "Brandt", "Chen", "Duval", "Eze", "Farah"]


def build_turn(answer, text, **values):
    return {
        "user": {"concepts": ["Find"]},
        "answer": answer,
        "answer_text": text,
        "answer_values": values,
    }


def build_dialog(index):
    doctor, hour, has_parking = DOCTORS[index], index + 1, index % 2 == 0
    read_back = f"So {doctor} sees you {['tomorrow', 'on January 7th'][index % 2]} at {hour} pm"
    return [
        build_turn(
            OFFER, f"We have {index + 2} doctors. Try {doctor}.", doctor=doctor, count=index + 2
        ),
        build_turn("(Question:day:Nil)", "Which day suits you?"),
        build_turn(READ_BACK, read_back, doctor=doctor, day="2027-01-07", hour=f"{hour + 12}:00"),
        build_turn("(Notify-Success:Book:Nil)", "All booked!"),
        build_turn("(Answer:phone:phone)", f"Ring 555-010{index}.", phone=f"555-010{index}"),
        build_turn("(Answer:fee:fee)", f"Dr {doctor} charges ${index}5.", fee=f"{index}5"),
        build_turn(
            "(Answer:parking:parking)",
            "You can park there." if has_parking else "You cannot park there.",
            parking=has_parking,
        ),
        build_turn(
            "(Answer:guests:guests)",
            f"Bring {'1 guest' if index < 3 else f'{index} guests'}.",
            guests=index if index >= 3 else 1,
        ),
    ]


@pytest.fixture
def fit_manager(tmp_path):
    """Return a function that trains on `dialogs`, which it writes to `logs.jsonl`."""
    (tmp_path / "task.toml").write_text(TASK)

    def fit(dialogs=None, **options):
        dialogs = dialogs or map(build_dialog, range(len(DOCTORS)))
        lines = [json.dumps({"today": "2027-01-06", "turns": turns}) for turns in dialogs]
        (tmp_path / "logs.jsonl").write_text("\n".join(lines))
        return DialogManager(tmp_path / "task.toml", "nb", **options).fit(tmp_path / "logs.jsonl")

    return fit


def generate_text(manager, answer, lookup=EMPTY_LOOKUP, **values):
    situation = manager.start().state.situation
    context = NlgContext(manager.task, situation, lookup, {"today": "2027-01-06"}, values)
    return manager.pipeline.language.nlg.generate_text(Answer(answer), context)


@pytest.mark.parametrize(
    ("answer", "values", "expected"),
    [
        (READ_BACK, BOOKING, "So Okafor sees you on Friday, January 8 at 9:30 am. Is that right?"),
        (
            f"(Confirmation:Book:Nil){READ_BACK}",
            BOOKING,
            "So Okafor sees you on Friday, January 8 at 9:30 am. Is that right?",
        ),
        (OFFER, {"doctor": "Okafor", "count": "12"}, "We have 12 doctors. Try Okafor."),
        (OFFER, {"doctor": "Okafor", "count": "1"}, "I found one option. The doctor is Okafor."),
        ("(Answer:parking:parking)", {"parking": "False"}, "You cannot park there."),
        ("(Answer:parking:parking)", {"parking": "yes"}, "Parking: yes."),
        ("(Answer:phone:phone)", {}, "I'm sorry, I don't have the phone."),
        ("(Answer:fee:fee)", {"fee": "80"}, "The fee is $80."),
        (
            "(Answer:phone:phone)(Notify-Success:Book:Nil)",
            {"phone": "555-0199", "code": "{X}"},
            "All booked. Ring 555-0199. The code is {X}.",
        ),
        (
            "(Question:day:Nil)(Question:hour:Nil)",
            {},
            "Which day suits you? Could you tell me the hour?",
        ),
        (
            "(Confirmation:day:day)(Confirmation:hour:hour)",
            {"day": "2028-02-29", "hour": "before 12:00"},
            "Please confirm: the day is Tuesday, February 29, 2028 and the hour is before 12 pm. "
            "Is that right?",
        ),
        (
            "(Notify-Failure:Book:Nil)(Offer-Alternative:Book:hour)",
            {"hour": "00:15"},
            "I'm sorry, that did not go through. Would 12:15 am work instead?",
        ),
        (
            "(Rejection:Find:doctor)",
            {"doctor": "Okafor", "nearest_doctor": "Okoro"},
            "I'm sorry, I found nothing where the doctor is Okafor. "
            "In the closest match, the doctor is Okoro.",
        ),
    ],
)
def test_generate_text_returns_expected_text(fit_manager, answer, values, expected):
    assert generate_text(fit_manager(), answer, **values) == expected


def test_generate_text_names_exhausted_matches(fit_manager):
    text = generate_text(fit_manager(), "(Rejection:Find:Nil)", Lookup(facts={"exhausted": True}))
    assert text == "I'm sorry, there is no other option."


def test_edited_failure_sentence_states_action_error(fit_manager, tmp_path):
    path = tmp_path / "phrases.toml"
    fit_manager().export_phrases(path)
    edit_file(path, "did not go through[", "did not go through[: {error}][")
    lookup = Lookup(facts={"error": "fully booked"})
    text = generate_text(fit_manager(phrases=path), "(Notify-Failure:Book:Nil)", lookup)
    assert text == "I'm sorry, that did not go through: fully booked."


def test_generate_text_does_not_ask_in_implicit_confirmation(fit_manager):
    text = generate_text(fit_manager(), f"{READ_BACK}(Answer:phone:phone)", **BOOKING, phone="7")
    assert text.startswith("I have noted that the doctor is Okafor")
    assert "?" not in text


@pytest.mark.parametrize("language", ["en", "es"])
def test_generate_text_states_each_value_once_for_random_answers(fit_manager, language):
    manager, rng = fit_manager(language=language), Random(0)
    kinds = ["Confirmation", "Answer", "Offer", "Rejection", "Offer-Alternative", "Notify-Failure"]
    valueless = ["(New-Query:Nil:Nil)", "(Question:Nil:Nil)", "(Notify-Unknown:Book:Nil)", ""]
    for _ in range(400):
        names = rng.sample(manager.task.attributes, rng.randint(1, 4))
        acts = [f"({rng.choice(kinds)}:{rng.choice([name, 'Book'])}:{name})" for name in names]
        values = {name: f"value{index}" for index, name in enumerate(names)}
        text = generate_text(manager, "".join(acts) + rng.choice(valueless), **values)
        assert sorted(re.findall(r"\w*\d\w*", text)) == sorted(values.values()), (acts, text)
        assert not re.search("|".join([*DOCTORS, "booked"]), text)


def test_induction_inflects_noun_after_number(fit_manager):
    manager = fit_manager()
    texts = [generate_text(manager, "(Answer:guests:guests)", guests=count) for count in "17"]
    assert texts == ["Bring 1 guest.", "Bring 7 guests."]


def test_induction_joins_recurring_phrases_of_distinct_responses(fit_manager):
    heads = ["Well,", "Right,", "Good news,"]
    texts = [f"{head} the fee comes to $N in total." for head in heads]
    texts += [f"The fee comes to $N {tail}." for tail in ("today", "per visit", "with tax")]
    texts.append("The fee is roughly $N in total.")
    dialogs = [
        [build_turn("(Answer:fee:fee)", text.replace("N", f"{index}5"), fee=f"{index}5")]
        for index, text in enumerate(texts, 1)
    ]
    text = generate_text(fit_manager(dialogs), "(Answer:fee:fee)", fee="9")
    assert text == "The fee comes to $9 in total."


@pytest.mark.parametrize(
    ("text", "dialog_count"),
    [
        ("Your zebra biopsy is booked.", 2),
        ("Booked, with zebra card 4111 1111 1111 1111.", 6),
        ("Booked, write to zebra@example.org.", 6),
        ("Booked, zebra results take three days.", 6),
        ("Booked, see you in the zebra room on Friday.", 6),
        ("Booked with chen in the zebra room.", 6),
    ],
)
def test_saved_model_omits_rare_or_call_specific_response(
    fit_manager, tmp_path, text, dialog_count
):
    dialogs = [build_dialog(index)[:3] for index in range(len(DOCTORS))]
    for dialog in dialogs[:dialog_count]:
        dialog += [build_turn("(Notify-Success:Book:Nil)", text)] * 5
    manager = fit_manager(dialogs)
    manager.save(tmp_path / "bot.dm")
    with zipfile.ZipFile(tmp_path / "bot.dm") as archive:
        assert not any(b"zebra" in archive.read(name) for name in archive.namelist())
    assert generate_text(manager, "(Notify-Success:Book:Nil)") == "That is done."


def test_induction_without_answer_values_keeps_no_result(fit_manager):
    dialogs = [
        [
            {"user": {"attributes": {"doctor": doctor}}, "answer": answer, "answer_text": text}
            for answer, text in (
                ("(Confirmation:doctor:doctor)", f"¿ Quiere una cita con {doctor.lower()} ? ."),
                ("(Answer:Find:Nil)", "Hay varias citas libres por la tarde ."),
                ("(Answer:parking:Nil)", "No hay plazas ."),
            )
        ]
        for doctor in DOCTORS
    ]
    manager = fit_manager(dialogs)
    text = generate_text(manager, "(Confirmation:doctor:doctor)", doctor="Okafor")
    assert text == "¿Quiere una cita con Okafor?"
    assert generate_text(manager, "(Answer:Find:Nil)") == "Lo siento, ahora no puedo consultarlo."
    text = generate_text(manager, "(Confirmation:day:day,hour)", day="2027-01-08", hour="01:00")
    assert "el viernes 8 de enero" in text
    assert "la 1:00" in text


def test_clarification_repeats_pending_read_back(fit_manager):
    manager = fit_manager()
    state = manager.observe(manager.start().state, {"concepts": ["Book"], "attributes": BOOKING})
    state = manager.observe(manager.commit(state, READ_BACK), {})
    context = NlgContext(manager.task, state.situation, EMPTY_LOOKUP, {"today": "2027-01-06"})
    text = manager.pipeline.language.nlg.generate_text(Answer("(Not-Understood:Nil:Nil)"), context)
    assert text.startswith("Sorry, I didn't understand. So Okafor sees you on Friday, January 8")


def test_fit_induces_only_by_default_and_from_answer_text(fit_manager):
    assert fit_manager().start().opening.text == "Hello. How can I help you?"
    assert fit_manager(nlg=False).start().opening.text is None
    dialogs = [[{"user": {"concepts": ["Find"]}, "answer": "(Question:day:Nil)"}]]
    assert fit_manager(dialogs).start().opening.text is None
    assert fit_manager(dialogs, nlg="induced").start().opening.text == "Hello. How can I help you?"


def test_fit_keeps_phrases_of_task(shared):
    corpus = read_corpus(shared / "bench" / "dihana-train.jsonl")[:30]
    manager = DialogManager("dihana", "nb", nlu=False).fit(corpus)
    assert manager.pipeline.language.nlg.name == "templates"


def edit_file(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_edited_phrases_survive_reload_and_save(fit_manager, tmp_path):
    path = tmp_path / "phrases.toml"
    fit_manager().export_phrases(path)
    assert tomli.loads(path.read_text())["answers"]["(Answer:phone)"] == ["Ring {phone}."]
    edit_file(path, "Ring {phone}.", "Dial {phone}.")
    edit_file(path, " at {hour}", "")
    fit_manager(phrases=path).save(tmp_path / "bot.dm")
    manager = DialogManager.load(tmp_path / "bot.dm")
    assert generate_text(manager, "(Answer:phone:phone)", phone="7") == "Dial 7."
    assert "9:30 am" in generate_text(manager, READ_BACK, **BOOKING)  # the edit omitted a value


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Ring {phone}", "Ring {phonne}", r"\[answers\] \(Answer:phone\): names \{phonne\}.*phone"),
        ('"(Answer:phone)"', '"Answer phone"', r"\[answers\] Answer phone: an action label"),
        ('"(Answer:phone)"', '"(Answer:fax)"', r"\(Answer:fax\).*has no label"),
        ("succeeds =", "suceeds =", r"no template for \[says\] succeeds"),
        ("]: {statements}. Is", "]. Is", r"\[says\] confirms: its first text must have"),
    ],
)
def test_fit_rejects_invalid_edit(fit_manager, tmp_path, old, new, message):
    path = tmp_path / "phrases.toml"
    fit_manager().export_phrases(path)
    edit_file(path, old, new)
    with pytest.raises(InputError, match=message):
        fit_manager(phrases=path)


def test_commands_export_and_reload_phrases(fit_manager, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit_manager().save("bot.dm")
    fit_manager(nlg=False).save("mute.dm")
    runner = CliRunner()
    assert runner.invoke(main, "phrases bot.dm -o phrases.toml").exit_code == 0
    edit_file(tmp_path / "phrases.toml", "Hello. How", "Surgery here. How")
    command = "train logs.jsonl --task task.toml --policy nb --phrases phrases.toml -o bot.dm"
    assert runner.invoke(main, command).exit_code == 0
    assert "Surgery here." in runner.invoke(main, "chat bot.dm", input="").stdout
    result = runner.invoke(main, "phrases mute.dm -o none.toml")
    assert result.exit_code == 2
    assert "has no response templates" in result.stderr


def test_question_after_unparsed_text_starts_with_apology(fit_manager):
    manager = fit_manager()
    state = manager.observe(manager.start().state, {"text": "blah"})
    context = NlgContext(manager.task, state.situation, EMPTY_LOOKUP, {})
    text = manager.pipeline.language.nlg.generate_text(Answer("(Question:day:Nil)"), context)
    assert text == "Sorry, I didn't understand. Which day suits you?"


def test_induction_words_shared_question_for_each_request(tmp_path):
    (tmp_path / "task.toml").write_text(TASK.replace("Find = []", 'Find = ["day"]'))
    texts = {"Find": "Which day shall I search?", "Book": "Which day shall I book?"}
    dialogs = [
        Dialog((Turn(UserTurn(concepts=[name]), Answer("(Question:day:Nil)"), text),))
        for name, text in [*texts.items()] * 3
    ]
    manager = DialogManager(tmp_path / "task.toml", "nb").fit(dialogs)
    assert {name: manager.start().respond(f"({name})").text for name in texts} == texts


@pytest.mark.parametrize(
    "texts",
    [
        [f"Can I help you with {tail}?" for tail in ("more", "that", "others")]
        + [f"{head} can I help you with?" for head in ("What", "What else", "And what")],
        [f"Anything else I can help with {tail}?" for tail in ("here", "there", "now")]
        + [f"{head} I can help with anything else?" for head in ("Maybe", "Perhaps", "So")],
    ],
)
def test_induction_rejects_ungrammatical_join(fit_manager, texts):
    manager = fit_manager([[build_turn("(New-Query:Nil:Nil)", text)] for text in texts])
    assert generate_text(manager, "(New-Query:Nil:Nil)") == "Is there anything else I can do?"


def test_induction_keeps_question_whose_topic_is_no_field():
    turn = Turn(UserTurn(concepts=["Find"]), Answer("(Question:When:Nil)"), "Which day?")
    manager = DialogManager(policy="nb").fit([Dialog((turn,))] * 3)
    assert generate_text(manager, "(Question:When:Nil)") == "Which day?"


def test_answer_logged_without_its_value_induces_no_template(fit_manager):
    turns = [
        build_turn("(Answer:Find:Find)", "Yes, there is one."),
        build_turn("(Answer:fee:fee)", "It costs 5.", fee="5"),
    ]
    assert "Yes" not in generate_text(fit_manager([turns] * 4), "(Answer:Find:Find)", Find="no")
