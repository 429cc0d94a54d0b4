import yaml
from rasa_export import build_project_files, convert_corpus

from dihana_dm import Answer, Dialog, Task, Turn, UserTurn

TASK = Task({"Find-Train": ("from", "to")}, ("from", "to", "day"))


def create_turn(notation, text, answer):
    return Turn(UserTurn.from_notation(notation)._replace(text=text), Answer(answer))


DIALOG = Dialog(
    (
        create_turn(
            "(Find-Train)(from=New York@0.4)(to=York)(day=2027-01-07)",
            "(um) new york to York tomorrow",
            "(Confirmation:from:from)",
        ),
        create_turn("(Affirmation)", "yes", "(Answer:Find-Train:Nil)(New-Query:Nil:Nil)"),
    )
)


def export_dialog(has_nlu):
    dialogs = convert_corpus(TASK, [DIALOG], has_nlu)
    files = build_project_files(dialogs, [], has_nlu)
    return {name: yaml.safe_load(text) for name, text in files.items()}


def test_story_has_the_frames_and_the_changes_of_the_register():
    files = export_dialog(has_nlu=False)
    entities = [{"has_from": "New York"}, {"has_to": "York"}, {"has_day": "2027-01-07"}]
    slots = [{"field_0": "sure"}, {"field_1": "unsure"}, {"field_2": "sure"}, {"field_3": "sure"}]
    assert files["data/stories.yml"]["stories"][0]["steps"] == [
        {"intent": "Find_Train", "entities": entities},
        {"slot_was_set": slots},
        {"action": "utter_Confirmation_from"},
        {"intent": "Affirmation", "entities": []},
        {"slot_was_set": [{"field_1": "sure"}]},
        {"action": "utter_Answer_Find_Train__New_Query_Nil"},
    ]
    assert "data/nlu.yml" not in files


def test_nlu_example_marks_literal_values_and_adds_the_others_to_the_intent():
    assert export_dialog(has_nlu=True)["data/nlu.yml"]["nlu"][0] == {
        "intent": "Find_Train+has_day",
        "examples": "-  um  [new york](has_from) to [York](has_to) tomorrow\n",
    }
