"""Keypad (DTMF) input for the voice adapters."""

from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, UserTurn

INTERDIGIT_TIMEOUT = 2.0
MAX_DIGITS = 32
_REPLY_ACTS = {"1": AFFIRMATION, "2": NEGATION}


class KeypadBuffer:
    """Collects the keys of one entry. `#` ends a number, and `*` clears it."""

    def __init__(self) -> None:
        self._digits, self._reply_act = "", ""
        self.timeout: float | None = None
        """The seconds until the entry is complete, or None if no key is pending."""

    def add_key(self, key: str, expects_reply: bool) -> None:
        """Add `key`. If `expects_reply`, a first key of 1 means yes and 2 means no."""
        if self.timeout == 0:  # the entry is already complete
            return
        if expects_reply and not self._digits:
            self._reply_act = _REPLY_ACTS.get(key, "")
        if key == "*":
            self._digits = ""
        elif key.isdecimal():
            self._digits += key
        is_complete = self._reply_act or key == "#" or len(self._digits) == MAX_DIGITS
        self.timeout = 0 if is_complete else INTERDIGIT_TIMEOUT

    def pop_entry(self) -> UserTurn | str:
        """Clear the buffer. Return its turn for yes or no, and otherwise its digits."""
        entry = UserTurn(acts=[self._reply_act]) if self._reply_act else self._digits
        self._digits, self._reply_act, self.timeout = "", "", None
        return entry
