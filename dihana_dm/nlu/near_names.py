"""Finds the name that a misspelt or misrecognised word stands for, by spelling and by sound."""

from collections.abc import Iterable

from dihana_dm.nlu.lexicon import Lexicon

MIN_WORD_LENGTH = 4
_MIN_LENGTH_FOR_TWO_EDITS = 8
_MIN_LENGTH_FOR_SOUND_EDIT = 6


class NameIndex:
    """The words of a set of names, searchable by edit distance. Threads can share one.

    Args:
        words: Normalized words, of which those shorter than `MIN_WORD_LENGTH` are ignored.
        lexicon: The language whose sound rules apply.
    """

    def __init__(self, words: Iterable[str], lexicon: Lexicon) -> None:
        self._sound_rules = lexicon.sound_rules
        self._words = sorted({word for word in words if len(word) >= MIN_WORD_LENGTH})
        self._sound_keys = [self._compute_sound_key(word) for word in self._words]

    def find_nearest(self, word: str, is_exact_sound: bool = False) -> str | None:
        """Return the indexed word nearest to `word`, or None if none is near.

        A word is near if it sounds the same, or differs by one edit; a long word may differ by
        two edits, or by one in its sound. A transposition is one edit. A short word must
        start with the right sound.

        Args:
            word: A normalized word.
            is_exact_sound: Whether to accept only a word that sounds the same.
        """
        # Imported here, so that an utterance with no unknown word never loads it.
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extractOne

        if len(word) < MIN_WORD_LENGTH:
            return None
        sound_key = self._compute_sound_key(word)
        searches = [(sound_key, self._sound_keys, 0)]
        if not is_exact_sound:
            searches.append((word, self._words, 1 + (len(word) >= _MIN_LENGTH_FOR_TWO_EDITS)))
            searches += [(sound_key, self._sound_keys, 1)] * (
                len(word) >= _MIN_LENGTH_FOR_SOUND_EDIT
            )
        for query, choices, max_distance in searches:
            if found := extractOne(query, choices, scorer=OSA.distance, score_cutoff=max_distance):
                _, _, index = found
                is_long = len(word) >= _MIN_LENGTH_FOR_SOUND_EDIT
                if is_long or self._sound_keys[index][:1] == sound_key[:1]:
                    return self._words[index]
        return None

    def _compute_sound_key(self, word: str) -> str:
        for pattern, replacement in self._sound_rules:
            word = pattern.sub(replacement, word)
        return word
