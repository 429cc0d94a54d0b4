"""The precompiled bundled grammars."""

import sys

import pytest

from dihana_dm import DialogManager
from dihana_dm.bundled import GRAMMARS
from dihana_dm.errors import MissingExtraError
from dihana_dm.nlu.grammar.compiler import PRECOMPILED_PATH, compile_bundled_grammars, compile_rule
from dihana_dm.nlu.grammar.srgs import read_srgs


@pytest.fixture
def without_pynini(monkeypatch):
    monkeypatch.setitem(sys.modules, "pynini", None)


def test_precompiled_file_equals_fresh_compilation():
    pytest.importorskip("pynini")
    is_current = PRECOMPILED_PATH.read_text() == compile_bundled_grammars()
    assert is_current, "grammars/compiled.json is stale: run python scripts/compile_grammars.py"


@pytest.mark.parametrize(("language", "text"), [("en", "to Seville"), ("es", "a Sevilla")])
def test_bundled_grammar_parses_text_without_pynini(without_pynini, language, text):
    conversation = DialogManager("dihana", "wizard", language=language).start()
    assert conversation.hear(text).values["Destination"] == "Sevilla"


def test_compile_rule_reuses_bundled_rules_in_custom_grammar(without_pynini, tmp_path):
    path = tmp_path / "custom.grxml"
    path.write_text(
        '<grammar root="main"><rule id="main"><ruleref uri="bundled:en/when.grxml#date"/></rule>'
        "</grammar>"
    )
    rules = read_srgs(path)["rules"]
    bundled_names = [name for name in rules if not name.endswith("#main")]
    assert any(name.endswith("#date") for name in bundled_names)
    assert all(compile_rule(rules[name])["finals"] for name in bundled_names)


def test_compile_rule_does_not_reuse_automaton_of_edited_rule(without_pynini):
    grammar = read_srgs(GRAMMARS / "en" / "dihana.grxml")
    edited_rule = ["repeat", 2, 7, grammar["rules"][grammar["root"]]]
    with pytest.raises(MissingExtraError, match="needs pynini"):
        compile_rule(edited_rule)
