import shutil

import pytest
from click.testing import CliRunner

from dihana_dm import DialogManager
from dihana_dm.cli.main import main
from dihana_dm.errors import InputError, RasaImportWarning
from dihana_dm.rasa.core.story_evaluation import evaluate_stories
from dihana_dm.rasa.importer import train_project
from dihana_dm.rasa.project.reader import read_project
from dihana_dm.rasa.project.yaml_reader import parse_yaml

ALIAS_CHAIN = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(30)
)


def run_command(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), **options)


def start_call(path):
    with pytest.warns(RasaImportWarning):
        return DialogManager.from_rasa(path).start()


def test_parse_yaml_follows_version_1_2():
    text = 'a: [no, Yes, 12:30, 007, True, ~, 1.5, "\\ud83d\\ude00"]\nb: &b {c: 1}\nd: {<<: *b}'
    data = parse_yaml(text, "file").to_data()
    assert data["a"] == ["no", "Yes", "12:30", "007", True, None, 1.5, "😀"]
    assert data["d"] == {"c": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rules:\n  - rule: a: b", "line 2: not valid YAML"),
        ("nlu: []\nnlu: []", "line 2: the key 'nlu' is repeated"),
        ("stories:\n- story: a\n  steps:\n  - greet", "line 4: expected keys and values, got"),
        ("nlu:\n- intent: a\n  examples: |\n    - hi\n    - [a]{b}", "line 5: an annotation"),
        ("a: " + "[" * 60 + "]" * 60, "line 1: a file may have at most 50 levels"),
        (ALIAS_CHAIN, r"line \d+: a file may have at most"),
    ],
)
def test_read_project_names_file_and_line_of_error(write_project, text, expected):
    with pytest.raises(InputError, match=f"data/bad.yml, {expected}"):
        read_project(write_project({"data/bad.yml": text}))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("config.yml", "pipeline:\n- name: my.Speller", "line 2: my.Speller is not run"),
        ("config.yml", "language: de", "line 1: built-in sentences"),
        ("endpoints.yml", "action_endpoint: {}", "line 1: the file is not used"),
        ("data/old.md", "## intent:a", "line 1: only YAML is read"),
        ("data/x.yml", "stories:\n- story: a\n  steps:\n  - user: hi", "line 4: 'a' is skipped"),
        (
            "data/x.yml",
            "stories:\n- story: a\n  steps: [checkpoint: b, intent: greet]",
            "line 2: no story leads",
        ),
        (
            "data/x.yml",
            "rules:\n- rule: a\n  steps: [action: utter_x]",
            "line 3: the domain has no",
        ),
        ("data/x.yml", "nlu:\n- regex: a\n  examples: |\n    - (", "line 4: regex a is ignored"),
        ("domain/x.yml", "responses:\n  utter_a:\n  - channel: slack", "line 3: the variation"),
        ("domain/x.yml", "responses:\n  utter_a:\n  - elements: []", "line 3: `elements` in"),
        ("domain/x.yml", "flows: {}", "line 1: `flows` in the file"),
    ],
)
def test_train_project_lists_unsupported_part(write_project, name, text, expected):
    _, notices = train_project(read_project(write_project({name: text})))
    assert any(str(notice).startswith(f"{name}, {expected}") for notice in notices)


@pytest.mark.parametrize("indent", ["", "    required_slots:\n"])
def test_from_rasa_reads_version_2_forms_and_auto_fill(write_project, indent):
    domain = f"""
intents: [book, inform]
entities: [town]
slots: {{town: {{type: unfeaturized}}, note: {{type: text}}}}
session_config: {{session_expiration_time: 60}}
forms:
  trip_form:
{indent}      note: [type: from_text]
responses: {{utter_done: [text: "{{town}}: {{note}}"]}}
"""
    rules = """
rules:
- {rule: start, steps: [intent: book, action: trip_form, active_loop: trip_form]}
- rule: submit
  condition: [active_loop: trip_form]
  steps: [action: trip_form, active_loop: null, action: utter_done]
"""
    call = start_call(write_project({"domain.yml": domain, "data/rules.yml": rules}, is_copy=False))
    assert call.hear('/book{"town": "York"}').text == "What is the note?"
    assert call.hear("by train").text == "York: by train"


@pytest.mark.filterwarnings("ignore::dihana_dm.errors.MissingActionWarning")
def test_rules_honour_conversation_start_conditions_and_continuation(write_project):
    rules = """
rules:
- {rule: first, conversation_start: true, steps: [intent: greet, action: utter_in_stock]}
- rule: stocked
  condition: [slot_was_set: [in_stock: true]]
  steps: [intent: greet, action: utter_sold_out]
- {rule: open, wait_for_user_input: false, steps: [intent: deliver, action: utter_stopped]}
- {rule: next, steps: [action: utter_stopped, action: utter_ordered]}
- {rule: greet, steps: [intent: greet, action: utter_greet]}
"""
    call = start_call(write_project({"data/rules.yml": rules}))
    assert [call.hear(text).text for text in ("hi", "hi", "/deliver")] == [
        "We have it.",
        "Welcome to the bakery!",
        "Stopped.\nYour order is placed.",
    ]


def test_train_project_bounds_or_steps_and_checkpoint_cycles(write_project):
    step = "  - or: [intent: greet, intent: stop, intent: deny]\n  - action: utter_stopped\n"
    stories = f"stories:\n- story: a\n  steps:\n{step * 40}  - checkpoint: c\n"
    stories += f"- story: b\n  steps:\n  - checkpoint: c\n{step}  - checkpoint: c\n"
    model, _ = train_project(read_project(write_project({"data/stories.yml": stories})))
    assert 80 < len(model.policy.predictor.memory.precedents) < 20_000


def test_evaluate_stories_counts_every_action_and_listen(bakery_path):
    project = read_project(bakery_path)
    predictor = train_project(project)[0].policy.predictor
    order, greeting = evaluate_stories(predictor, project.read_test_stories())
    assert order.is_correct
    assert len(order.actions) == 9
    assert greeting.actions == [
        ("utter_stopped", "utter_greet"),
        ("action_listen", "action_listen"),
    ]


def test_read_project_never_parses_test_stories(write_project):
    assert read_project(write_project({"tests/test_stories.yml": "["})).stories


@pytest.mark.parametrize("archive_format", [None, "zip", "xztar"])
def test_train_command_reads_directory_or_archive(bakery_path, tmp_path, archive_format):
    path, model = bakery_path, tmp_path / "bot.dm"
    if archive_format:
        path = shutil.make_archive(tmp_path / "shop", archive_format, path.parent, path.name)
    result = run_command("train", path, "-o", model)
    assert "domain.yml, line 49: the code of action_place_order is not imported" in result.stderr
    assert "Welcome to the bakery!" in run_command("chat", model, input="hello\n").output


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--policy", "nb"], "--policy does not apply"),
        (["--read-only", "action_chek_stock"], "read_only must match a custom action"),
    ],
)
def test_train_command_rejects_invalid_option(bakery_path, tmp_path, options, expected):
    result = run_command("train", bakery_path, "-o", tmp_path / "bot.dm", *options)
    assert result.exit_code
    assert expected in result.stderr


@pytest.mark.parametrize("name", ["financial-demo", "helpdesk-assistant"])
def test_public_project_predicts_nine_tenths_of_test_actions(shared, name):
    project = read_project(shared / "rasa" / f"{name}.tar.xz")
    predictor = train_project(project)[0].policy.predictor
    results = evaluate_stories(predictor, project.read_test_stories())
    outcomes = [
        expected == predicted for result in results for expected, predicted in result.actions
    ]
    assert sum(outcomes) >= 0.9 * len(outcomes) > 0


@pytest.mark.parametrize("subpath", [".", "tests"])
def test_test_command_lists_wrong_predictions_of_test_stories(bakery_model, bakery_path, subpath):
    result = run_command("test", bakery_model, bakery_path / subpath)
    assert result.exit_code == 1
    assert "action 1: expected utter_stopped, got utter_greet" in result.output
    assert "1 passed, 1 failed, 0 skipped" in result.output


@pytest.mark.parametrize(
    ("step", "exit_code", "expected"),
    [("intent: greet", 0, "2 of 2 actions are right"), ("user: hi", 1, "1 skipped")],
)
def test_test_command_passes_only_if_each_story_runs(
    bakery_model, tmp_path, step, exit_code, expected
):
    path = tmp_path / "stories.yml"
    path.write_text(f"stories: [{{story: a, steps: [{step}, action: utter_greet]}}]")
    result = run_command("test", bakery_model, path)
    assert result.exit_code == exit_code
    assert expected in result.output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "line 1: the file is empty"),
        ("rules: [steps: [intent: Greet, action: utter_greet]]", "no intent Greet"),
        ("rules: [steps: [slot_was_set: [in_stok: true]]]", "no slot in_stok"),
    ],
)
def test_read_project_lists_empty_file_and_unknown_names(write_project, text, expected):
    notices = read_project(write_project({"data/more.yml": text})).notices
    assert any(expected in str(notice) for notice in notices)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("rules:\n\t- rule: a", "indent with spaces"), ("version:\xa0x: 1", "no-break space")],
)
def test_parse_yaml_names_invisible_character(text, expected):
    with pytest.raises(InputError, match=expected):
        parse_yaml(text, "rules.yml")
