"""Three-level labels for the DIHANA wizard's sentences, derived from their fixed wording.

The corpus gives only the first level. The wizard spoke through templates, so a few patterns on
the normalised words recover what each sentence is about.
"""

import re
from collections.abc import Iterable

from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.words import words

KINDS = {
    "apertura": "Opening",
    "cierre": "Closing",
    "indefinida": "Undefined",
    "no entendido": "Not-Understood",
    "espera": "Waiting",
    "nueva consulta": "New-Query",
    "afirmacion": "Acceptance",
    "negacion": "Rejection",
    "pregunta": "Question",
    "confirmacion": "Confirmation",
    "respuesta": "Answer",
}
"""The paper's level-1 label for each normalised label of the corpus."""

_CITY = r"(?!(?:las?|tren|trenes|horarios|viaje) (?:\d|una\b|con|de|a|para)|\d)\w+"
_ROUTE = rf"(?:horarios|precios) de {_CITY}(?: \w+){{0,2}}? a |trayecto \w+(?: \w+){{0,2}}? a "
_TRAVEL_WORDS = r"(?:viajar|llegar|llegando|trenes|precio)"
_HOUR = r"(?:entre|a|de) las? (?:\d|una\b)"

# In each table the earliest pattern that matches gives the second level.
_QUESTION_TOPICS = {
    "Date": r"\bdia\b",
    "Origin": r"\bdesde\b|ciudad desea salir",
    "Destination": r"ciudad",
}
_CONFIRMATION_TOPICS = {
    "Departure-Hour": r"horarios",
    "Price": r"precio",
    "Train-Type": r"tipos? de tren",
    "Trip-Time": r"duracion",
    "Services": r"servicios",
}
_CONFIRMATION_DETAILS = {
    "Origin": rf"\bdesde\b|salida en|(?:salir|saliendo) de (?!las? \d)|{_ROUTE}",
    "Destination": rf"destino|{_TRAVEL_WORDS} a (?!las? \d|partir)|{_ROUTE}",
    "Date": r"\bdia \d|fecha",
    "Departure-Hour": rf"^(?!.*\blleg).*{_HOUR}",
    "Arrival-Hour": rf"\blleg.*{_HOUR}",
    "Class": r"en clase",
    "Train-Type": r"viaje en un|(?<!salida) en (?!clase|un )",
}
_ANSWER_TOPICS = {
    "Price": r"euros",
    "Trip-Time": r"\btarda\b",
    "Departure-Hour": r"\b(?:sale|llega) a",
    "Train-Type": r"\bes un\b|tipos? de tren",
    "Services": r"dispone de",
}
_ANSWER_DETAILS = {
    "Departure-Hour": r"\bsale a",
    "Arrival-Hour": r"\bllega a",
    "Price": r"euros",
    "Trip-Time": r"\btarda\b",
    "Number-Trains": r"varios|unico|solo hay|ningun",
    "Order-Number": r"primer|segundo|tercer|ultimo",
    "Class": r"turista|preferente|en clase",
    "Train-Type": r"\bes un\b|trenes son",
    "Services": r"servicios",
}


def label_turn(segments: Iterable[tuple[str, str]]) -> Answer:
    """Return the answer for a wizard turn, given its `segments` as (level-1 label, text) pairs."""
    acts: list[Act] = []
    for kind, text in segments:
        acts.append(_label_segment(kind, " ".join(words(text)), acts))
    return Answer.from_acts(dict.fromkeys(acts))


def _label_segment(kind: str, text: str, previous_acts: list[Act]) -> Act:
    if kind == "Question":
        return Act(kind, _find_first_match(_QUESTION_TOPICS, text))
    if kind == "Confirmation":
        details = _find_all_matches(_CONFIRMATION_DETAILS, text)
        return Act(
            kind,
            _find_first_match(_CONFIRMATION_TOPICS, text, details[0] if details else NIL),
            details,
        )
    if kind == "Answer":
        # "No hay ningún tren" has the topic of the query that the wizard last announced.
        queried_topics = [act.topic for act in previous_acts if act.topic in _CONFIRMATION_TOPICS]
        return Act(
            kind,
            _find_first_match(_ANSWER_TOPICS, text, queried_topics[-1] if queried_topics else NIL),
            _find_all_matches(_ANSWER_DETAILS, text),
        )
    return Act(kind)


def _find_all_matches(patterns: dict[str, str], text: str) -> tuple[str, ...]:
    return tuple(name for name, pattern in patterns.items() if re.search(pattern, text))


def _find_first_match(patterns: dict[str, str], text: str, default: str = NIL) -> str:
    return next(iter(_find_all_matches(patterns, text)), default)
