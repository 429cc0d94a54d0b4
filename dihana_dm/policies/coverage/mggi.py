"""Morphic Generator Grammatical Inference: a bigram model over renamed symbols."""

from dihana_dm.errors import InputError
from dihana_dm.policies.coverage.automata.alphabet import Renaming, Symbol
from dihana_dm.policies.coverage.automata.classifier import AutomataClassifier
from dihana_dm.policies.protocol import Data
from dihana_dm.policies.variables import Variables

__all__ = ["Mggi", "Symbol", "rename_by_position"]


def rename_by_position(symbol: Symbol) -> str:
    """Return the paper's name for `symbol`: a 2 in the seventh register field becomes `2#7`."""
    return symbol.text if symbol.position is None else f"{symbol.text}#{symbol.position}"


class Mggi(AutomataClassifier):
    """The paper's MGGI classifier.

    Args:
        renaming: Called once for each value of each variable. A model stores only the results.
    """

    name = "mggi"
    order = 2

    def __init__(self, renaming: Renaming = rename_by_position) -> None:
        self.renaming: Renaming | None = renaming

    def rename_symbol(self, symbol: Symbol) -> str:
        """Return `renaming(symbol)`.

        Raises:
            InputError: The classifier was loaded from a model with a custom renaming function.
        """
        if self.renaming is None:
            raise InputError(
                "a saved model does not contain its renaming function; "
                "to train again, pass policy=Mggi(renaming) to a new manager"
            )
        return self.renaming(symbol)

    def to_data(self) -> Data:
        """Return the automata's parameters, and whether the renaming function is the default."""
        return {**super().to_data(), "by_position": self.renaming is rename_by_position}

    def restore(self, variables: Variables, data: Data) -> None:
        """Load `data`, the result of `to_data` for `variables`."""
        super().restore(variables, data)
        self.renaming = rename_by_position if data["by_position"] else None
