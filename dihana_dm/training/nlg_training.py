"""Selection of the NLG that a corpus can teach."""

from collections.abc import Iterator

from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.task import Task
from dihana_dm.nlg.induced_nlg import InducedNlg
from dihana_dm.nlg.phrase_book import PhraseBook
from dihana_dm.nlu.lexicon import find_lexicon_language
from dihana_dm.nlu.statistical.training.vocabulary import detect_language
from dihana_dm.training.phrases.induction import induce_phrases


def has_answer_text(dialogs: Dialogs) -> bool:
    """Return whether a training turn of `dialogs` has an `answer_text`."""
    return any(_iter_answer_texts(dialogs))


def _iter_answer_texts(dialogs: Dialogs) -> Iterator[str]:
    turns = (example.logged_turn for dialog in dialogs for example in dialog)
    return (turn.answer_text for turn in turns if turn and turn.answer_text)


def induce_nlg(task: Task, dialogs: Dialogs, language_name: str) -> InducedNlg:
    """Return an NLG with templates from the responses in `dialogs`.

    Its built-in sentences are in `language_name` if that is English or Spanish, and otherwise in
    the one of those two that the dialogs resemble more. Without `answer_text` it has only them.
    """
    texts = list(_iter_answer_texts(dialogs)) or [
        example.situation.turn.text for dialog in dialogs for example in dialog
    ]
    language = find_lexicon_language(language_name) or detect_language(texts)
    return InducedNlg(PhraseBook(induce_phrases(task, dialogs, language), "the induced phrases"))
