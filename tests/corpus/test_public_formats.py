"""Readers of public formats, tested on synthetic files and on real corpora where available."""

import json
import shutil
import zipfile

import pytest

from dihana_dm import DialogManager, DihanaError, evaluate, read_corpus


def format_turns(dialog):
    return [(str(turn.user), turn.answer) for turn in dialog.turns]


def make_sgd_frames(*actions, **state):
    keys = "act", "slot", "values"
    actions = [dict(zip(keys, (*action, "", [])[:3], strict=True)) for action in actions]
    state = {"active_intent": state.pop("intent", "NONE"), "slot_values": state}
    return [{"service": "Cafe_1", "actions": actions, "state": state}]


SGD_FRAMES = [
    make_sgd_frames(("INFORM_INTENT", "intent", ["Find"]), intent="Find"),
    make_sgd_frames(("REQUEST", "city", [])),
    make_sgd_frames(("INFORM", "city", ["Lugo"]), intent="Find", city=["Lugo"]),
    make_sgd_frames(("OFFER", "name", ["Sol"]), ("INFORM_COUNT", "count", ["2"])),
    make_sgd_frames(("SELECT",), intent="Find", city=["Lugo"], name=["Sol"]),
    make_sgd_frames(("OFFER_INTENT", "intent", ["Book"])),
    make_sgd_frames(("AFFIRM_INTENT",), ("REQUEST", "seats", []), intent="Book", name=["Sol"]),
    make_sgd_frames(("CONFIRM", "name", ["Sol"]), ("INFORM", "seats", ["2"])),
]
SCHEMA = {
    "service_name": "Cafe_1",
    "slots": [{"name": "city"}, {"name": "name"}, {"name": "seats", "possible_values": ["1", "2"]}],
    "intents": [
        {"name": "Find", "required_slots": ["city"], "optional_slots": {"name": "dontcare"}},
        {"name": "Book", "required_slots": ["name"], "optional_slots": {"seats": "2"}},
    ],
}


@pytest.fixture
def sgd_directory(tmp_path):
    turns = [
        {
            "speaker": "SYSTEM" if index % 2 else "USER",
            "utterance": f"words {index}",
            "frames": frames,
        }
        for index, frames in enumerate(SGD_FRAMES)
    ]
    dialogs = [
        {"dialogue_id": "1_0", "services": ["Cafe_1"], "turns": turns},
        {"dialogue_id": "1_1", "services": ["Cafe_1", "Taxi_1"], "turns": turns[:2]},
    ]
    (tmp_path / "dialogues_001.json").write_text(json.dumps(dialogs))
    (tmp_path / "schema.json").write_text(json.dumps([SCHEMA]))
    return tmp_path


def test_sgd_reader_extracts_turns(sgd_directory):
    (dialog,) = read_corpus(sgd_directory, service="cafe_1")
    assert format_turns(dialog) == [
        ("(Find)", "(Question:city:Nil)"),
        ("(city=Lugo)", "(Offer:Find:name)(Inform-Count:Find:Nil)"),
        ("(Select)(name=Sol)", "(Offer-Intent:Book:Nil)"),
        ("(Affirm-Intent)(Book)(seats)", "(Confirmation:name:name)(Answer:seats:seats)"),
    ]
    assert (dialog.turns[0].user.text, dialog.turns[0].answer_text) == ("words 0", "words 1")


def test_sgd_reader_loads_schema_for_single_file(sgd_directory):
    task = read_corpus(sgd_directory / "dialogues_001.json", service="Cafe_1").task
    assert (task.name, task.attributes) == ("Cafe_1", ("city", "name", "seats"))
    assert (task.concepts["Find"], task.concepts["Book"]) == ((("city",),), (("name",),))
    assert (dict(task.defaults), task.values) == ({"seats": ("2", 1.0)}, {"seats": ("1", "2")})


def test_sgd_reader_qualifies_names_without_service(sgd_directory):
    corpus = read_corpus(sgd_directory)
    assert len(corpus) == 2
    assert format_turns(corpus[1]) == [("(Cafe_1.Find)", "(Question:Cafe_1.city:Nil)")]


def test_sgd_reader_returns_no_task_without_schema(sgd_directory):
    (sgd_directory / "schema.json").unlink()
    assert read_corpus(sgd_directory).task is None


def test_sgd_reader_reports_unknown_service_and_missing_key(sgd_directory):
    with pytest.raises(DihanaError, match="'Taxi_1' alone; choose from Cafe_1"):
        read_corpus(sgd_directory, service="Taxi_1")
    file = sgd_directory / "dialogues_001.json"
    file.write_text(file.read_text().replace('"speaker"', '"who"'))
    with pytest.raises(DihanaError, match=r"001\.json, dialog 1: the key 'speaker' is missing"):
        read_corpus(sgd_directory)


def test_real_sgd_corpus_trains_above_accuracy_threshold(shared, tmp_path):
    corpus = read_corpus(shared / "sgd", service="Trains_1")
    assert (len(corpus), corpus.turn_count) == (84, 599)
    assert evaluate(corpus, policies="nb").to_json()["policies"]["nb"]["all"]["exact"] > 70
    DialogManager(policy="nb").fit(corpus).save(tmp_path / "model.dm")
    call = DialogManager.load(tmp_path / "model.dm").start()
    assert call.respond("(FindTrains)(from=A)(to=B)").answer == "(Question:date_of_journey:Nil)"


def make_convlab_dialog(number, domains, *turns):
    def make_turn(speaker, *acts):
        keys = "intent", "domain", "slot", "value"
        acts = [dict(zip(keys, act, strict=False)) for act in acts]
        return {"speaker": speaker, "utterance": "words", "dialogue_acts": {"binary": acts}}

    turns = [make_turn(*arguments) for arguments in turns]
    return {"data_split": "train", "dialogue_id": f"d{number}", "domains": domains, "turns": turns}


CONVLAB_DIALOGS = [
    make_convlab_dialog(
        0,
        ["hotel", "general"],
        ("system", ("greet", "general", "")),
        ("user", ("inform", "hotel", "")),
        ("user", ("inform", "hotel", "price range", "cheap"), ("request", "hotel", "phone", "")),
        ("system", ("inform", "hotel", "phone", "1"), ("reqmore", "general", "")),
        ("user", ("thank", "general", ""), ("bye", "general", "")),
        ("system",),
        ("user", ("bye", "general", "")),
    ),
    make_convlab_dialog(
        1, ["taxi"], ("user", ("inform", "taxi", "")), ("system", ("request", "taxi", "to"))
    ),
]


@pytest.fixture
def convlab_directory(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/dialogues.json", json.dumps(CONVLAB_DIALOGS))
    (tmp_path / "dummy_data.json").write_text(json.dumps(CONVLAB_DIALOGS[:1]))
    return tmp_path


def test_convlab_reader_prefers_archive_to_sample_file(convlab_directory, tmp_path_factory):
    corpus = read_corpus(convlab_directory)
    assert format_turns(corpus[1]) == [("(taxi)", "(Question:taxi.to:Nil)")]
    download = shutil.make_archive(
        tmp_path_factory.mktemp("download") / "all", "zip", convlab_directory
    )
    assert read_corpus(download) == corpus


def test_convlab_reader_extracts_turns(convlab_directory):
    (dialog,) = read_corpus(convlab_directory, service="hotel")
    assert format_turns(dialog) == [
        ("(hotel)(phone)(price range=cheap)", "(Answer:phone:phone)(New-Query:Nil:Nil)"),
        ("(Thank)(Closing)", "(Undefined:Nil:Nil)"),
    ]


def test_convlab_reader_rejects_corpus_without_acts(tmp_path):
    (tmp_path / "a.json").write_text(
        json.dumps([make_convlab_dialog(0, [], ("user",), ("system",))])
    )
    with pytest.raises(DihanaError, match="no dialog acts to learn from"):
        read_corpus(tmp_path)


DIA = """\
M1: Bienvenido .
Bienvenido . (M:Apertura:Nil:Nil) pal: 1 - 2

U1: quiero ir a Ávila llegando el lunes
quiero ir a Ávila (U:Pregunta:Hora_salida:Destino) pal: 1 - 4
llegando el lunes (U:Pregunta:Hora_salida:Dia) pal: 5 - 7

M2: ¿ Precios y horarios desde Soria ?
¿ Precios y horarios desde Soria ? (M:Confirmación:Precio,Hora_salida:Origen,Destino) pal: 1 - 7

U2: sí , el domingo
sí , (U:Afirmacion:Nil:Nil) pal: 1 - 2
el domingo (U:Respuesta:Hora_salida:Dia) pal: 3 - 4

M3: Hay uno . ¿ Algo más ?
Hay uno . (M:Respuesta:Hora_salida:Numero_trenes) pal: 1 - 3
¿ Algo más ? (M:Nueva_consulta:Nil:Nil) pal: 4 - 7
"""


@pytest.fixture
def read_dia(tmp_path):
    def read_archive(text):
        (directory := tmp_path / "dihana/data/B12/3").mkdir(parents=True)
        (directory / "call.dia").write_bytes(text.encode("latin-1"))
        return read_corpus(shutil.make_archive(tmp_path / "dihana", "gztar", tmp_path, "dihana"))

    return read_archive


def test_dia_reader_extracts_turns(read_dia):
    corpus = read_dia(DIA)
    assert (corpus.task.name, corpus[0].id, corpus[0].group) == ("dihana", "call", "B12")
    assert format_turns(corpus[0]) == [
        (
            "(Hour)(Destination=quiero ir a Ávila)(Arrival-Date=llegando el lunes)",
            "(Confirmation:Price:Origin,Destination)(Confirmation:Departure-Hour:Origin,Destination)",
        ),
        (
            "(Affirmation)(Departure-Date=el domingo)",
            "(Answer:Departure-Hour:Number-Trains)(New-Query:Nil:Nil)",
        ),
    ]
    assert DialogManager(policy="nb").fit(corpus).task.name == "dihana"


def test_dia_reader_keeps_unknown_label(read_dia):
    corpus = read_dia(DIA.replace("Numero_trenes", "Anden"))
    assert (corpus.task, corpus[0].turns[1].answer.acts[0].details) == (None, ("Anden",))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(U:Afirmacion:Nil:Nil)", "(U:Afirmacion)", "line 12: expected a turn"),
        ("Bienvenido . (M:Apertura:Nil:Nil) pal: 1 - 2", "", "line 1: the turn has no labelled"),
    ],
)
def test_dia_reader_reports_malformed_line(read_dia, old, new, message):
    with pytest.raises(DihanaError, match=f"call.dia, {message}"):
        read_dia(DIA.replace(old, new))
