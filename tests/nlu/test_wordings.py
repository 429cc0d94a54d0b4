"""The railway line on the wordings of wordings/*.toml."""

import re
import tomllib
from pathlib import Path

import pytest

from dihana_dm import DialogManager
from dihana_dm.railway import Timetable

GROUPS = {
    f"{path.stem}-{name}": (path.stem, group)
    for path in sorted((Path(__file__).parent / "wordings").glob("*.toml"))
    for name, group in tomllib.loads(path.read_text(encoding="utf-8")).items()
}


@pytest.fixture(scope="module")
def railway_managers():
    manager = DialogManager("dihana", "wizard", backend=Timetable())
    return {language: manager.with_language(language) for language in ("en", "es")}


def format_result(manager, group, utterance):
    """Return the group's fields after `utterance`, in the notation of the wordings files."""
    conversation, task = manager.start(today="2027-01-06"), manager.task
    for earlier_utterance in group.get("history", ()):
        conversation.hear(earlier_utterance)
    decision = conversation.hear(utterance)
    fields = {
        name: value + "?" * (decision.register[task.attribute_indices[name]] == "2")
        for name, value in task.get_values(conversation.state.situation.register).items()
    }
    acts = (name + "?" * (score < task.threshold) for name, score in decision.turn.acts.items())
    fields |= {"outcome": decision.outcome or "", "acts": " ".join(acts)}
    return "/".join(fields.get(name, "") for name in group["fields"])


@pytest.mark.parametrize("group_name", GROUPS)
def test_hear_gives_expected_fields(railway_managers, group_name):
    language, group = GROUPS[group_name]
    results = {
        wording: format_result(railway_managers[language], group, group["template"].format(wording))
        for wording in group["expected"]
    }
    assert results == group["expected"]


@pytest.mark.parametrize("group_name", ["en-endings", "es-endings"])
def test_hear_continues_call_without_punctuation(railway_managers, group_name):
    language, group = GROUPS[group_name]
    transcripts = [
        re.sub(r"[,.?¿!]", "", wording).lower()
        for wording, outcome in group["expected"].items()
        if not outcome
    ]
    manager = railway_managers[language]
    assert [text for text in transcripts if format_result(manager, group, text)] == []
