"""Selects a turn's concepts and acts, including those that hold only if nothing else is asked."""

from collections.abc import Container

from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION
from dihana_dm.nlu.resolvers.assignment import Assignments


def resolve_activations(
    assignments: Assignments, has_values: bool, concepts: Container[str], is_inviting: bool
) -> dict[str, float]:
    """Return the confidence of each concept and act of the turn.

    Args:
        assignments: What the utterance says, with its `done` and `otherwise` hints.
        has_values: Whether the turn changes any attribute.
        concepts: The task's concepts.
        is_inviting: Whether the pending answer is "anything else?" or an open question.
    """
    activations = dict(assignments.activations)
    if has_values or any(name in concepts for name in activations):
        activations.pop(CLOSING, None)  # "nothing else but the price"
        return activations
    done, fallback = assignments.hints.get("done"), assignments.hints.get("otherwise")
    if is_inviting and (assignments.values or assignments.negated_values):
        activations.pop(NEGATION, None)  # "no, on 30 February" is a correction, and no goodbye
        done = None
    if is_inviting and fallback and fallback.value == AFFIRMATION and not done:
        activations.pop(NEGATION, None)  # "no, something else"
    implies_request = fallback is not None and fallback.value in concepts
    if done and is_inviting and (NEGATION in activations or not implies_request):
        activations.setdefault(CLOSING, done.confidence)
    if fallback and CLOSING not in activations:
        activations.setdefault(str(fallback.value), fallback.confidence)
    if CLOSING in activations and is_inviting:
        activations.pop(AFFIRMATION, None)  # "okay, thanks"
    return activations
