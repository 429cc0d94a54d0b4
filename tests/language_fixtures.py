from datetime import date

import pytest

from dihana_dm import DialogManager

MONDAY = date(2027, 1, 4)


@pytest.fixture(scope="session")
def managers():
    return {name: DialogManager("dihana", "wizard", language=name) for name in ("es", "en")}


@pytest.fixture(scope="session")
def hear(managers):
    """The last turn and the register's values after words and answers, given by turns."""

    def hear(language, *script, today=MONDAY, confidence=1.0):
        manager = managers[language]
        state = manager.start(today=today).state
        for words, answer in zip(script[::2], [*script[1::2], None], strict=True):
            state, turn = manager.understand(state, words, confidence)
            state = manager.observe(state, turn)
            if answer:
                state = manager.commit(state, answer)
        return turn, manager.task.get_values(state.situation.register)

    return hear
