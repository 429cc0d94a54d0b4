import pytest

from dihana_dm import read_corpus
from dihana_dm.corpus.augment import read_utterances


@pytest.fixture(scope="session")
def babi_splits(shared):
    """Task 6's training and test parts."""
    return [
        read_corpus(shared / f"babi/dialog-babi-task6-dstc2-{split}.txt")
        for split in ("trn", "tst")
    ]


@pytest.fixture(scope="session")
def out_of_domain_utterances(shared):
    """The pool of out-of-domain utterances, and the interjections."""
    kvret, clinc, interjections = (
        read_utterances(shared / f"out-of-domain/{name}.txt")
        for name in ("kvret", "clinc", "interjections")
    )
    return kvret + clinc, interjections


@pytest.fixture(scope="session")
def templated_corpus():
    """Synthetic dialogs whose text comes from a few templates."""
    from random import Random

    from dihana_dm import Answer, Corpus, Dialog, Turn, UserTurn

    random = Random(0)

    def make_turn(slot, answer):
        value = f"{slot}{random.randrange(500)}"
        prefix = random.choice(["i want", "i would like", "please give me", "make it"])
        return Turn(UserTurn(attributes={slot: value}, text=f"{prefix} {value}"), Answer(answer))

    return Corpus(
        Dialog(
            (
                make_turn("size", "(Question:topping:Nil)"),
                make_turn("topping", "(Answer:pizza:Nil)"),
            )
        )
        for _ in range(200)
    )
