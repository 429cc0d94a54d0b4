"""Rasa's side of `versus_rasa.py`. It runs on Python 3.10, in Rasa's own environment.

    rasa_worker.py MODEL frames|text

Each line of input is a list of dialogs from `rasa_export.convert_corpus`. The dialogs are replayed
with their logged history, and one line of output has the results of their turns.
"""

import asyncio
import json
import logging
import sys
from time import process_time

import structlog
from rasa.core.agent import Agent
from rasa.engine.constants import PLACEHOLDER_TRACKER
from rasa.shared.core.events import ActionExecuted, SlotSet, UserUttered
from rasa.shared.core.trackers import DialogueStateTracker


def get_item_names(intent, entities):
    """Return the names of the acts, concepts and attributes in a message."""
    return {*intent.split("+"), *(entity["entity"] for entity in entities)} - {"none"}


def predict_actions(agent, tracker):
    """Run the policies once. Return the action of their ensemble, and that of TED alone."""
    metadata = agent.processor.model_metadata
    ted_node = next(name for name in metadata.predict_schema.nodes if "_TEDPolicy" in name)
    targets = [metadata.core_target, ted_node]
    predictions = agent.processor.graph_runner.run({PLACEHOLDER_TRACKER: tracker}, targets)
    actions = agent.domain.action_names_or_texts
    return [actions[predictions[target].max_confidence_index] for target in targets]


async def replay_dialog(agent, steps, parses_text):
    """Yield the CPU seconds and the correctness of each of `steps`."""
    listen = "action_listen"
    tracker = DialogueStateTracker.from_events("user", [ActionExecuted(listen)], agent.domain.slots)
    for step in steps:
        intent = {"name": step["intent"], "confidence": 1.0}
        tracker.update(UserUttered(step["text"], intent, step["entities"]))
        for name, value in step["slots"].items():
            tracker.update(SlotSet(name, value))
        start_time = process_time()
        message = await agent.parse_message(step["text"]) if parses_text else None
        action, ted_action = predict_actions(agent, tracker)
        result = {
            "seconds": process_time() - start_time,
            "is_exact": action == step["action"],
            "is_ted_exact": ted_action == step["action"],
        }
        if message:
            # The first entry of the ranking is the fallback intent if the confidence is low.
            ranking = (entry["name"] for entry in message["intent_ranking"])
            best_intent = next(name for name in ranking if name != "nlu_fallback")
            names = get_item_names(best_intent, message["entities"])
            result["are_names_exact"] = names == get_item_names(step["intent"], step["entities"])
        yield result
        tracker.update(ActionExecuted(step["action"]))
        tracker.update(ActionExecuted(listen))


async def main(model_path, input_kind):
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    agent = Agent.load(model_path)
    for line in sys.stdin:
        turns = []
        for steps in json.loads(line):
            turns += [turn async for turn in replay_dialog(agent, steps, input_kind == "text")]
        print(json.dumps({"turns": turns, "process_seconds": process_time()}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
