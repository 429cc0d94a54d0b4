"""Classifies a row by the automaton that gives its string the highest probability."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dihana_dm.errors import InputError, ModelError, import_optional
from dihana_dm.policies.coverage.automata.alphabet import Alphabet, Symbol, build_symbol_names
from dihana_dm.policies.coverage.automata.compiler import compile_automata
from dihana_dm.policies.coverage.automata.estimation import Fst, WittenBell, build_automaton
from dihana_dm.policies.coverage.protocol import Classifier, Samples
from dihana_dm.policies.protocol import Data, Probabilities, softmax
from dihana_dm.policies.variables import Row, Variables
from dihana_dm.utils.files import StrPath, translate_file_errors
from dihana_dm.utils.parameters import Configurable
from dihana_dm.utils.validation import format_value, suggest_name

_DRAW_OPTIONS = {"acceptor": True, "portrait": True, "precision": 3, "width": 100, "height": 100}


class AutomataClassifier(Configurable, Classifier):
    """P(c | x) is proportional to P(x | c), since the paper assumes a uniform prior.

    A subclass sets `name` and `order`, and may override `rename_symbol`. Fitting and exporting
    need pynini.
    """

    order: int
    """The n of the n-gram model: a state is the last `order - 1` symbols."""

    @property
    def labels(self) -> list[str]:
        """The class labels. Raises `ModelError` if the classifier is not fitted."""
        if not hasattr(self, "_data"):
            raise ModelError(
                "the classifier is not fitted: a manager fits a copy, manager.policy.classifier"
            )
        labels: list[str] = self._data["labels"]
        return labels

    def rename_symbol(self, symbol: Symbol) -> str:
        """Return the name that the automata use for `symbol`."""
        return symbol.text

    def fit(self, variables: Variables, samples: Samples) -> None:
        """Estimate an automaton over `variables` for each class of `samples`, and compile them."""
        data: Data = {
            "labels": list(samples.labels),
            "spellings": build_symbol_names(variables, self.rename_symbol),
            # Much smaller than the automata, which are rebuilt from them for export.
            "samples": np.column_stack([samples.rows, samples.classes, samples.weights]),
        }
        self._load_alphabet(variables, data)
        class_count = len(samples.labels)
        automata = map(self._build_automaton, range(class_count))
        graph = compile_automata(self._alphabet, automata, class_count)
        self._load_graph({**data, "following": graph.next_arcs, "log_weights": graph.log_weights})

    def compute_log_likelihoods(self, row: Row) -> Probabilities:
        """Return log P(row | class), shape (classes,)."""
        next_arcs, arc = self._next_arcs, -1
        arcs = [arc := next_arcs[arc] + value for value in row]
        sums: Probabilities = np.add.reduce(self._log_weights.take(arcs, 0))
        return sums.astype(float)

    def probabilities(self, row: Row) -> Probabilities:
        """Return P(class | row), shape (classes,)."""
        return softmax(self.compute_log_likelihoods(row))

    def get_symbols(self, row: Row) -> list[str]:
        """Return the symbol names that the automata read for `row`."""
        return [self._alphabet.symbols[symbol] for symbol in self._alphabet.encode_row(row)]

    def automaton(self, label: str, complete: bool = True) -> Fst:
        """Build the automaton of one class.

        Args:
            label: One of `labels`.
            complete: If false, omit the arcs that exist only through smoothing, for drawing.

        Returns:
            A `pynini.Fst` with its symbol tables.

        Raises:
            InputError: `label` is unknown.
            ModelError: The classifier is not fitted.
        """
        labels = self.labels
        if label not in labels:
            raise InputError(f"unknown label {format_value(label)}{suggest_name(label, labels)}")
        table = import_optional("pynini", "fst").SymbolTable()
        for symbol in self._alphabet.symbols:
            table.add_symbol(symbol)
        fst = self._build_automaton(labels.index(label), complete)
        return fst.set_input_symbols(table).set_output_symbols(table)

    def export(self, directory: StrPath, labels: Iterable[str] | None = None) -> dict[str, Path]:
        """Write an OpenFst `.fst` file and a Graphviz `.dot` file for each class.

        Args:
            directory: The output directory, which is created if missing.
            labels: The classes to write. The default is all of them.

        Returns:
            The path of the `.fst` file of each label.

        Raises:
            InputError: A label is unknown, or a file cannot be written.
            ModelError: The classifier is not fitted.
        """
        paths = {}
        for label in self.labels if labels is None else labels:
            fst, unsmoothed_fst = self.automaton(label), self.automaton(label, complete=False)
            slug = "-".join(re.findall("[A-Za-z0-9]+", label))[:100]
            path = paths[label] = Path(directory, f"{self.labels.index(label)}-{slug}.fst")
            with translate_file_errors(directory):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(fst.write_to_string())
                unsmoothed_fst.draw(path.with_suffix(".dot"), **_DRAW_OPTIONS)
        return paths

    def to_data(self) -> Data:
        """Return the labels, the symbol names, the samples and the compiled graph."""
        return self._data

    def restore(self, variables: Variables, data: Data) -> None:
        """Load `data`, the result of `to_data` for `variables`."""
        self._load_alphabet(variables, data)
        self._load_graph(data)

    def _load_alphabet(self, variables: Variables, data: Data) -> None:
        self._data = data
        self._alphabet = Alphabet(data["spellings"], variables.context_columns, self.order)

    def _load_graph(self, data: Data) -> None:
        self._data = data
        self._next_arcs: list[int] = data["following"].tolist()
        self._log_weights: Probabilities = data["log_weights"]

    def _build_automaton(self, class_index: int, complete: bool = True) -> Fst:
        samples = self._data["samples"]
        class_samples = samples[samples[:, -2] == class_index].tolist()
        strings = ((self._alphabet.encode_row(row), weight) for *row, _, weight in class_samples)
        return build_automaton(self._alphabet, WittenBell(self._alphabet, strings), complete)
