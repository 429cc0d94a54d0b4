"""Lee and Shalyminov's Test-OOD augmentation: inserts out-of-domain turns into a corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from copy import replace
from random import Random

from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.reading import CorpusLike, load_corpus
from dihana_dm.dialog.answer import FALLBACK
from dihana_dm.dialog.turn import MAX_TEXT_LENGTH, UserTurn
from dihana_dm.dialog.words import words
from dihana_dm.errors import InputError
from dihana_dm.utils.files import StrPath, read_text
from dihana_dm.utils.validation import format_value

FALLBACK_TEXT = "Sorry I didn't catch that. Could you please repeat?"
MAX_CONTINUE = 0.95
_MAX_VALUE_WORDS = 4


def read_utterances(path: StrPath) -> list[str]:
    """Return the stripped lines of the text file at `path` that contain a word.

    Raises:
        InputError: The file is unreadable, has no such line, or has a line that is too long.
    """
    utterances = []
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        if len(line) > MAX_TEXT_LENGTH:
            raise InputError(
                f"{path}, line {line_number}: longer than {MAX_TEXT_LENGTH:,} characters"
            )
        if words(line):
            utterances.append(line.strip())
    if not utterances:
        raise InputError(f"{path}: no utterances; write one per line")
    return utterances


def augment(
    corpus: CorpusLike,
    pool: Sequence[str],
    interjections: Sequence[str] = (),
    *,
    start: float = 0.2,
    proceed: float = 0.4,
    seed: int = 0,
) -> Corpus:
    """Insert out-of-domain turns, each answered with the fallback, into a copy of a corpus.

    Args:
        corpus: A corpus, its bundled name or path, some dialogs, or a list of those.
        pool: The out-of-domain utterances to sample from.
        interjections: Phrases such as "sorry". One is prepended to the turn after an insertion.
        start: Probability of an insertion before an in-domain turn that has text.
        proceed: Probability that an inserted turn is followed by another, at most 0.95.
        seed: Seed of the random number generator.

    Returns:
        The augmented corpus, with the original task.

    Raises:
        InputError: A parameter is out of range, or no turn has text.
    """
    if not 0 <= start <= 1:
        raise InputError(f"start must be from 0 to 1, got {start}")
    if not 0 <= proceed <= MAX_CONTINUE:
        raise InputError(f"proceed (--continue) must be from 0 to {MAX_CONTINUE}, got {proceed}")
    if not pool or isinstance(pool, str):
        raise InputError(f"pool must be a non-empty list of utterances, got {format_value(pool)}")
    if isinstance(interjections, str):
        raise InputError(
            f"interjections must be a list of utterances, got {format_value(interjections)}"
        )
    corpus, random = load_corpus(corpus), Random(seed)
    if not any(words(turn.user.text) for turn in corpus.turns()):
        raise InputError(f"{corpus.name}: no turn has text, which augmentation requires")
    values = _index_values(corpus.turns())

    def augment_dialog(dialog: Dialog) -> Dialog:
        turns: list[Turn] = []
        for turn in dialog.turns:
            if words(turn.user.text) and not turn.out_of_domain and random.random() < start:
                # Use the previous context: the next turn's context may depend on its text.
                context = turns[-1].user.context if turns else None
                while True:
                    text = random.choice(pool)
                    user = UserTurn(
                        attributes=_match_values(text, values), text=text, context=context
                    )
                    turns.append(
                        Turn(user, FALLBACK, answer_text=FALLBACK_TEXT, out_of_domain=True)
                    )
                    if random.random() >= proceed:
                        break
                if interjections:
                    text = f"{random.choice(interjections)} {turn.user.text}"
                    turn = replace(turn, user=replace(turn.user, text=text))
            turns.append(turn)
        return replace(dialog, turns=tuple(turns))

    return Corpus(
        map(augment_dialog, corpus), f"{corpus.name} with out-of-domain turns", corpus.task
    )


def _index_values(turns: Iterable[Turn]) -> dict[tuple[str, ...], tuple[str, str]]:
    """Map the words of each attribute value to its most frequent (attribute, value) pair."""
    counts = Counter(
        (name, attribute.value)
        for turn in turns
        for name, attribute in turn.user.attributes.items()
        if not turn.out_of_domain
    )
    return {
        tuple(words(value)): (name, value) for (name, value), _ in reversed(counts.most_common())
    }


def _match_values(text: str, values: dict[tuple[str, ...], tuple[str, str]]) -> dict[str, str]:
    """Return keyword matches in `text`, so that an empty frame does not reveal the label."""
    tokens = words(text)
    sizes = range(1, _MAX_VALUE_WORDS + 1)
    phrases = (
        tuple(tokens[start_index : start_index + size])
        for size in sizes
        for start_index in range(len(tokens))
    )
    return dict(values[phrase] for phrase in phrases if phrase in values)
