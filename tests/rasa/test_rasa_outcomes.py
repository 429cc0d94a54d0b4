"""An imported bot states only the successes that happened."""

import pytest

from dihana_dm import ActionError, DialogManager

pytestmark = pytest.mark.filterwarnings(
    "ignore::dihana_dm.errors.MissingActionWarning", "ignore::dihana_dm.errors.RasaImportWarning"
)

DOMAIN = """
intents: [cancel, inform, check, stop, affirm, deny]
actions: [action_cancel, action_check, action_restart, action_deactivate_loop]
responses:
  utter_ask_reason: [text: Why?]
  utter_cancelled: [text: It is cancelled.]
"""
STORIES = """
stories:
  - story: cancel
    steps:
      - intent: cancel
      - action: action_cancel
      - action: utter_ask_reason
      - intent: inform
      - action: utter_cancelled
rules:
  - rule: check
    steps: [intent: check, action: action_check]
  - rule: stop
    steps: [intent: stop, action: action_deactivate_loop]
"""
SUCCESS_TEXT = "It is cancelled."


@pytest.fixture
def start_call(write_project):
    path = write_project({"domain.yml": DOMAIN, "data/stories.yml": STORIES}, is_copy=False)
    manager = DialogManager.from_rasa(path, read_only=["action_check"])
    return lambda **actions: manager.with_actions(actions).start()


def collect_replies(call, *texts):
    return [call.hear(text).text for text in texts]


def return_nothing(values, key):
    return None


def raise_action_error(values, key):
    raise ActionError("Too late.")


@pytest.mark.parametrize(
    ("actions", "replies"),
    [
        ({}, []),
        ({"action_cancel": raise_action_error}, ["/affirm"]),
        ({"action_cancel": lambda values, key: 1 / 0}, ["/affirm"]),
        ({"action_cancel": return_nothing}, ["/deny"]),
        ({"action_cancel": return_nothing}, []),
    ],
    ids=["missing", "failed", "unknown", "declined", "unanswered"],
)
def test_hear_withholds_later_success_response_of_incomplete_action(start_call, actions, replies):
    texts = collect_replies(start_call(**actions), "/cancel", *replies, "/inform")
    assert SUCCESS_TEXT not in "".join(texts)


def test_hear_continues_story_after_successful_retry(start_call):
    call = start_call(action_cancel=return_nothing)
    texts = collect_replies(call, "/cancel", "/deny", "/cancel", "/affirm", "/inform")
    assert texts[-2:] == ["Why?", SUCCESS_TEXT]


@pytest.mark.parametrize("text", ["/check", "/stop"])
def test_hear_omits_done_without_irreversible_action(start_call, text):
    assert start_call(action_check=return_nothing).hear(text).text == ""


@pytest.mark.parametrize(
    ("name", "text"), [("action_restart", "/restart"), ("action_deactivate_loop", "/stop")]
)
def test_hear_calls_override_of_default_action(start_call, name, text):
    call = start_call(**{name: lambda values, key: {"text": "Overridden."}})
    assert call.hear(text).text == "Overridden."


def test_hear_logs_undefined_response_of_function(start_call, caplog):
    start_call(action_check=lambda values, key: {"response": "utter_typo"}).hear("/check")
    assert "action_check returned response='utter_typo'" in caplog.text


def test_repr_omits_memory_addresses(bakery_model):
    text = repr(DialogManager.load(bakery_model))
    assert "policy=RasaPolicy(...)" in text
    assert "0x" not in text
