import runpy
from pathlib import Path

import pytest

from dihana_dm import DihanaError, read_corpus
from dihana_dm.railway.wording import label_turn

CALL = """Speaker,Utterance,Dialogue_Act,Dialogue_ID,File_ID
M,Bienvenido .,Apertura,1,X1_a
U,"Hola , horarios",Pregunta,1,X1_a
U,a Ciudad_Real .,Pregunta,1,X1_a
M,¿ Quiere salir desde valencia ? .,Confirmacion,1,X1_a
U,Soria .,Respuesta,1,X1_a
M,¿ Qué día desea salir ? .,Pregunta,1,X1_a
U,Mañana .,Respuesta,1,X1_a
"""


def read_transcript(directory, text):
    (directory / "calls.csv").write_bytes(text.encode())
    return read_corpus(directory / "calls.csv")


@pytest.mark.parametrize(
    ("text", "act"),
    [
        ("¿ Quiere salir entre las 4 y las 6 de la tarde ?", "Departure-Hour:Departure-Hour"),
        ("¿ Quiere llegar entre la una y las 3 de la tarde ?", "Arrival-Hour:Arrival-Hour"),
        ("¿ Quiere saber horarios ?", "Departure-Hour:Nil"),
        ("Quiere horarios de trenes a la_coruña ,", "Departure-Hour:Destination"),
        ("¿ saliendo de soria ?", "Origin:Origin"),
        ("¿ Desea hacer el viaje en un talgo ?", "Train-Type:Train-Type"),
        (
            "Le consulto precios de la_coruña a soria en clase cama",
            "Price:Origin,Destination,Class",
        ),
        (
            "Le consulto horarios de trenes con salida en soria destino jaén saliendo el lunes , "
            "día 5 de abril de 2004 en talgo",
            "Departure-Hour:Origin,Destination,Date,Train-Type",
        ),
    ],
)
def test_label_turn_extracts_confirmation_topic_and_details(text, act):
    assert label_turn([("Confirmation", text)]) == f"(Confirmation:{act})"


def test_label_turn_uses_queried_topic_for_empty_result():
    answer = label_turn(
        [("Confirmation", "Le consulto precios ."), ("Answer", "No hay ningún tren .")]
    )
    assert answer == "(Confirmation:Price:Nil)(Answer:Price:Number-Trains)"


def test_dihana_csv_reader_extracts_turns(tmp_path):
    (call,) = read_transcript(tmp_path, CALL)
    assert (call.id, call.group) == ("X1_a", "X1")
    assert [(str(turn.user), turn.answer) for turn in call.turns] == [
        ("(Hour)(Destination=Ciudad Real)", "(Confirmation:Origin:Origin)"),
        ("(Origin=Soria)", "(Question:Date:Nil)"),
    ]
    exported = "\ufeffCalls\r\n\r\n" + CALL.replace(" , ", " # ").replace(",", ";").replace(
        "#", ","
    )
    assert read_transcript(tmp_path, exported + ";;;;\n")[0] == call


def test_dihana_csv_user_turn_is_independent_of_its_answer(tmp_path):
    other = CALL.replace(
        "¿ Qué día desea salir ? .,Pregunta", "¿ Quiere viajar a soria ?,Confirmacion"
    )
    assert (
        read_transcript(tmp_path, other)[0].turns[1].user
        == read_transcript(tmp_path, CALL)[0].turns[1].user
    )


def test_dihana_csv_reader_reports_unknown_act(tmp_path):
    with pytest.raises(DihanaError, match=r"calls\.csv, line 5: unknown Dialogue_Act 'Confirm'"):
        read_transcript(tmp_path, CALL.replace("Confirmacion", "Confirm"))


def test_grammar_meets_thresholds_on_held_out_calls(shared):
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "understanding.py")
    checks, _ = benchmark["run_checks"](shared / "dihana" / "dev.csv")
    thresholds = {"Origin": 97, "Destination": 97, "day": 90, "recall": 95, "items": 95}
    thresholds |= {"turns that": 95, "turns taken": 98, "turns with": 95}
    assert len(checks) == 10
    for name, outcomes in checks.items():
        (threshold,) = (
            threshold for prefix, threshold in thresholds.items() if name.startswith(prefix)
        )
        assert 100 * sum(is_correct for is_correct, _ in outcomes) / len(outcomes) >= threshold, (
            name
        )
