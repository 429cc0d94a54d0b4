"""The paper's n-gram classifiers, whose symbols do not identify the field of a digit."""

from dihana_dm.policies.coverage.automata.classifier import AutomataClassifier


class Bigram(AutomataClassifier):
    """Conditions each symbol on the previous one."""

    name = "bigram"
    order = 2


class Trigram(AutomataClassifier):
    """Conditions each symbol on the previous two."""

    name = "trigram"
    order = 3
