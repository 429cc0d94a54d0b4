"""Side questions, stops, chained forms and codes do not change an action's arguments."""

import pytest

from dihana_dm import DialogManager

pytestmark = pytest.mark.filterwarnings("ignore::dihana_dm.errors.RasaImportWarning")

FILES = {
    "config.yml": """
language: en
pipeline:
  - name: RegexEntityExtractor
  - {name: DucklingEntityExtractor, dimensions: [number, email]}
""",
    "domain.yml": """
version: "2.0"
intents: [top_up, lockers, inform, affirm, deny, hours, stop, goodbye, advice]
entities: [card, number, email]
slots:
  card: {type: any}
  amount: {type: any}
  count: {type: any}
  stars: {type: any}
forms:
  top_up_form:
    card: [{type: from_entity, entity: card}]
    amount: [{type: from_entity, entity: number}]
  locker_form:
    count: [{type: from_entity, entity: number}]
  review_form:
    stars: [{type: from_entity, entity: number}]
actions: [action_top_up, action_find_lockers]
responses:
  utter_ask_card: [text: Which card?]
  utter_ask_amount: [text: How much?]
  utter_ask_count: [text: How many?]
  utter_ask_stars: [text: How many stars?]
  utter_hours: [text: Nine to five.]
  utter_goodbye: [text: Bye.]
  utter_offer_advice: [text: Shall I send a leaflet?]
  utter_sent: [text: Sent.]
""",
    "data/data.yml": r"""
nlu:
  - {intent: top_up, examples: "- top up\n- top up card [KL204](card)\n- add credit"}
  - {intent: lockers, examples: "- any free lockers\n- I need lockers"}
  - {intent: inform, examples: "- [MN881](card)\n- 15\n- it is 30"}
  - {intent: affirm, examples: "- yes\n- sure"}
  - {intent: deny, examples: "- no\n- nope"}
  - {intent: hours, examples: "- when are you open\n- opening hours"}
  - {intent: stop, examples: "- stop\n- stop that"}
  - {regex: card, examples: '- [A-Z]{2}\d{3}'}
rules:
  - {rule: hours, steps: [intent: hours, action: utter_hours]}
  - {rule: goodbye, steps: [intent: goodbye, action: utter_goodbye]}
stories:
  - story: top up
    steps:
      - intent: top_up
      - action: top_up_form
      - active_loop: top_up_form
      - active_loop: null
      - action: action_top_up
  - story: lockers
    steps:
      - intent: lockers
      - action: locker_form
      - active_loop: locker_form
      - active_loop: null
      - action: action_find_lockers
      - action: review_form
      - active_loop: review_form
  - story: advice
    steps: [intent: advice, action: utter_offer_advice, intent: affirm, action: utter_sent]
""",
}
READ_BACK = "Shall I go ahead with “top up” (card: PQ375, amount: 20)?"


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gym")
    (directory / "data").mkdir()
    for name, text in FILES.items():
        (directory / name).write_text(text, encoding="utf-8")
    DialogManager.from_rasa(directory, read_only=["action_find_*"]).save(directory / "gym.dm")
    return directory / "gym.dm"


@pytest.fixture
def run_call(model_path, executions):
    def get_answers(*messages, lookup_result=None, top_up_result=None):
        actions = {
            "action_top_up": lambda values, key: executions.append(values) or top_up_result,
            "action_find_lockers": lambda values, key: lookup_result,
        }
        call = DialogManager.load(model_path, actions=actions).start()
        return [call.hear(message).text for message in messages]

    return get_answers


@pytest.mark.parametrize("message", ["PQ375", "PQ375, receipt to kim84@example.org"])
def test_digits_in_code_do_not_fill_number_slot(run_call, message):
    assert run_call("top up", message)[-1] == "How much?"


def test_digits_in_address_do_not_answer_number_question(run_call):
    assert run_call("top up card PQ375", "kim.84@example.org")[-1].endswith("How much?")


@pytest.mark.parametrize(
    ("message", "expected"),
    [("-20", "-20"), ("it is minus 20", "-20"), ("it is - 20", "20"), ("10 -20", "20")],
)
def test_number_keeps_sign(run_call, message, expected):
    assert f"amount: {expected})" in run_call("top up card PQ375", message)[-1]


def test_side_question_at_read_back_keeps_action(run_call, executions):
    answers = run_call("top up card PQ375", "20", "when are you open", "yes", "yes")
    assert answers[1:3] == [READ_BACK, f"Nine to five.\n{READ_BACK}"]
    assert executions == [{"card": "PQ375", "amount": "20"}]


@pytest.mark.parametrize("message", ["stop", "/goodbye", "/advice", "/lockers"])
def test_topic_change_at_read_back_cancels_action(run_call, executions, message):
    answers = run_call("top up card PQ375", "20", message, "yes")
    assert answers[2].count("I won't do that") == 1
    assert "understand" not in answers[2]
    assert not executions


def test_unhandled_stop_cancels_form(run_call):
    answers = run_call("top up card PQ375", "stop", "top up")
    assert answers[1:] == ["All right, I won't do that.", "Which card?"]


def test_stop_after_execution_claims_no_cancellation(run_call):
    assert "won't" not in run_call("top up card PQ375", "20", "yes", "stop")[-1]


def test_entity_fills_only_first_of_chained_forms(run_call):
    assert run_call("I need lockers", "3")[-1] == "How many stars?"


def test_followup_action_replaces_prediction(run_call):
    answers = run_call("I need lockers", "3", lookup_result={"followup_action": "top_up_form"})
    assert answers[-1] == "Which card?"


def test_followup_action_runs_after_irreversible_action(run_call):
    result = {"followup_action": "utter_sent"}
    assert run_call("top up card PQ375", "20", "yes", top_up_result=result)[-1] == "Sent."


def test_irreversible_followup_action_is_read_back(run_call, executions):
    result = {"followup_action": "action_top_up"}
    answers = run_call("top up card PQ375", "20", "yes", top_up_result=result)
    assert "Shall I go ahead" in answers[-1]
    assert len(executions) == 1


def test_unknown_followup_action_is_logged(run_call, caplog):
    answers = run_call("I need lockers", "3", lookup_result={"followup_action": "missing"})
    assert answers[-1] == "How many stars?"
    assert "followup_action='missing'" in caplog.text
