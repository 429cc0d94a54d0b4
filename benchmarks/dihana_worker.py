"""Our side of `versus_rasa.py`, with the same protocol as `rasa_worker.py`.

    dihana_worker.py MODEL frames|text

Each line of input is a list of dialogs, whose `turns` have a `user` and an `answer`.
"""

import json
import sys
from time import process_time

from dihana_dm import DialogManager, UserTurn


def replay_dialog(live_manager, manager, dialog, parses_text):
    """Yield the CPU seconds of each turn of `dialog`, and whether its situation was in training.

    `live_manager` answers. `manager` has no actions, and commits the logged history.
    """
    call = live_manager.start(today=dialog["today"])
    for turn in dialog["turns"]:
        state, user = call.state, UserTurn.from_json(turn["user"])
        start_time = process_time()
        if parses_text:
            decision = call.hear(user.text)
            _ = decision.text  # generated on first access
        else:
            decision = call.respond(user)
        yield {"seconds": process_time() - start_time, "is_seen": decision.seen}
        call.state = manager.commit(manager.observe(state, user), turn["answer"])
        call.state = call.state._replace(outcome=None)


def main(model_path, input_kind):
    manager = DialogManager.load(model_path)
    actions = dict.fromkeys(manager.task.transactions, lambda values, key: {})
    live_manager = manager.with_actions(actions) if actions else manager
    for line in sys.stdin:
        turns = []
        for dialog in json.loads(line):
            turns += replay_dialog(live_manager, manager, dialog, input_kind == "text")
        print(json.dumps({"turns": turns, "process_seconds": process_time()}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
