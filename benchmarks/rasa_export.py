"""Conversion of a corpus to a Rasa project, for `versus_rasa.py`.

A turn's acts and concepts form one intent, and its attributes are entities. The fields of our own
register are categorical slots, so Rasa's policies see the same state. Each answer is one action.
"""

import re

import yaml

from dihana_dm.training.replay import replay_dialogs

SLOT_VALUES = {"0": None, "1": "sure", "2": "unsure"}
FORMAT_VERSION = "3.1"


def to_identifier(name):
    """Return `name` with an underscore for each run of characters that Rasa would misread."""
    return re.sub(r"\W+", "_", name)


def find_value_spans(user):
    """Return the non-overlapping span of each attribute whose value occurs in `user.text`."""
    spans = {}
    for name, item in user.attributes.items():
        for match in re.finditer(rf"(?<!\w){re.escape(item.value)}(?!\w)", user.text, re.I):
            if all(end <= match.start() or match.end() <= start for start, end in spans.values()):
                spans[name] = match.span()
                break
    return spans


def convert_user_turn(user, threshold, has_nlu):
    """Return the `text`, `intent` and `entities` of a Rasa message for `user`.

    Args:
        user: The `UserTurn`.
        threshold: The confidence below which an item gets the suffix `_unsure`.
        has_nlu: Whether entities need spans. An attribute without one then joins the intent.
    """
    spans = find_value_spans(user) if has_nlu else dict.fromkeys(user.attributes, (0, 0))
    names = [
        to_identifier(name) + "_unsure" * (confidence < threshold)
        for name, confidence in {**user.acts, **user.concepts}.items()
    ]
    names += [f"has_{to_identifier(name)}" for name in user.attributes if name not in spans]
    entities = [
        {
            "entity": f"has_{to_identifier(name)}",
            "value": user.attributes[name].value,
            "start": start,
            "end": end,
        }
        for name, (start, end) in spans.items()
    ]
    return {"text": user.text, "intent": "+".join(sorted(names)) or "none", "entities": entities}


def convert_corpus(task, corpus, has_nlu):
    """Return each dialog of `corpus` as a list of messages with their `slots` and `action`."""
    field_names = [f"field_{index}" for index in range(len(task.concepts) + len(task.attributes))]
    dialogs = []
    for dialog, examples in zip(corpus, replay_dialogs(task, corpus), strict=True):
        steps, previous_code = [], "0" * len(field_names)
        for turn, example in zip(dialog.turns, examples, strict=True):
            code = example.situation.register.code
            slots = {
                name: SLOT_VALUES[digit]
                for name, digit, previous in zip(field_names, code, previous_code, strict=True)
                if digit != previous
            }
            acts = sorted({f"{act.kind}_{act.topic}" for act in example.answer.acts})
            action = "utter_" + "__".join(map(to_identifier, acts))
            message = convert_user_turn(turn.user, task.threshold, has_nlu)
            steps.append(message | {"slots": slots, "action": action})
            previous_code = code
        dialogs.append(steps)
    return dialogs


def build_domain(dialogs):
    """Return a Rasa domain that declares every name in the converted `dialogs`."""
    steps = [step for dialog in dialogs for step in dialog]
    # Rasa modifies each slot's mapping, so they must not be aliases of one YAML node.
    slots = {
        name: {
            "type": "categorical",
            "values": ["sure", "unsure"],
            "mappings": [{"type": "custom"}],
        }
        for step in steps
        for name in step["slots"]
    }
    return {
        "intents": sorted({step["intent"] for step in steps}),
        "entities": sorted({entity["entity"] for step in steps for entity in step["entities"]}),
        "slots": slots,
        "responses": {step["action"]: [{"text": step["action"]}] for step in steps},
    }


def iter_story_steps(dialog):
    """Yield the steps of the Rasa story for the converted `dialog`."""
    for step in dialog:
        entities = [{entity["entity"]: entity["value"]} for entity in step["entities"]]
        yield {"intent": step["intent"], "entities": entities}
        if step["slots"]:
            yield {"slot_was_set": [{name: value} for name, value in step["slots"].items()]}
        yield {"action": step["action"]}


def annotate_text(step):
    """Return the text of `step`, with its entities in Rasa's `[words](name)` markup."""
    # Brackets in the text would be read as markup. Replacing them keeps the offsets.
    text = re.sub(r"[][(){}\n]", " ", step["text"])
    for entity in sorted(step["entities"], key=lambda entity: -entity["start"]):
        start, end = entity["start"], entity["end"]
        text = f"{text[:start]}[{text[start:end]}]({entity['entity']}){text[end:]}"
    return text


def build_nlu_data(dialogs):
    """Return the NLU examples of the converted `dialogs`, grouped by intent."""
    lines_by_intent = {}
    for dialog in dialogs:
        for step in dialog:
            lines_by_intent.setdefault(step["intent"], []).append(f"- {annotate_text(step)}\n")
    return [{"intent": name, "examples": "".join(lines)} for name, lines in lines_by_intent.items()]


def build_project_files(train, test, has_nlu):
    """Return the YAML text of each file of a project that learns from `train`, by path.

    Args:
        train: The converted training dialogs.
        test: The converted test dialogs, whose names the domain must declare too.
        has_nlu: Whether to include the NLU examples.
    """
    stories = [
        {"story": f"dialog {index}", "steps": list(iter_story_steps(dialog))}
        for index, dialog in enumerate(train)
    ]
    documents = {"domain.yml": build_domain(train + test), "data/stories.yml": {"stories": stories}}
    if has_nlu:
        documents["data/nlu.yml"] = {"nlu": build_nlu_data(train)}
    return {
        path: yaml.safe_dump({"version": FORMAT_VERSION} | document, sort_keys=False)
        for path, document in documents.items()
    }
