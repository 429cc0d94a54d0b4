"""The parameters of the user simulator."""

from random import Random
from typing import NamedTuple

from dihana_dm.errors import InputError


class Habits(NamedTuple):
    """The behaviour of simulated users. Every field except `patience` is a probability."""

    volunteers: float = 0.5
    """The user states a required attribute before it is requested."""
    corrects: float = 0.85
    """The user states the correct value when denying a confirmation."""
    reminds: float = 0.9
    """The user repeats a constraint that a summary omits."""
    changes_mind: float = 0.02
    """The user changes a value instead of confirming it."""
    follows_up: float = 0.5
    """The user has one more query, up to four in a call."""
    lapses: float = 0.01
    """The user stays silent, or requests a repetition of the answer."""
    patience: int = 15
    """The maximum number of turns for one query, after which the user hangs up."""
    skips_question: float = 0
    """The user replies only to the confirmation in an answer that also has a question."""
    ignores_script: float = 0
    """The user states a logged query according to these habits, and not as it was logged."""

    def sample_speaker_habits(self, rng: Random) -> Habits:
        """Return a copy whose `volunteers` is drawn from `rng`, uniformly around this value."""
        half_width = min(self.volunteers, 1 - self.volunteers)
        return self._replace(volunteers=self.volunteers + rng.uniform(-half_width, half_width))

    def validate_fields(self) -> None:
        """Raise `InputError` if `patience` is below 1 or a probability is outside [0, 1]."""
        if self.patience < 1:
            raise InputError(f"habits.patience must be at least 1, got {self.patience}")
        for name, value in self._asdict().items():
            if name != "patience" and not 0 <= value <= 1:
                raise InputError(f"habits.{name} must be from 0 to 1, got {value:g}")
