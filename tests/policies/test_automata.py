import re
import subprocess
import sys
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dihana_dm import DialogManager, DihanaError
from dihana_dm.policies.coverage.mggi import Mggi
from dihana_dm.policies.coverage.ngram import Bigram, Trigram

pynini = pytest.importorskip("pynini")


def rename_ignoring_confidence(symbol):
    return f"{symbol.variable}:{symbol.text.replace('2', '1')}"


def score_by_composition(fst, symbols):
    """Return log P(symbols), summed over all paths, using only pynini."""
    string = pynini.Fst()
    string.set_start(string.add_state())
    for index, symbol in enumerate(symbols):
        label = fst.input_symbols().find(symbol)
        string.add_arc(index, pynini.Arc(label, label, 0, string.add_state()))
    string.set_final(len(symbols))
    lattice = pynini.arcmap(pynini.compose(string, fst), map_type="to_log")
    return -float(pynini.shortestdistance(lattice, reverse=True)[lattice.start()])


def test_mggi_symbols_match_paper_figure_3(fit_classifier):
    row = (0, *map(int, "121001200000100"), 1, 0, 2)
    last, *register, affirmation, negation, not_understood = fit_classifier(
        Mggi(), [(*row, 0, 1)]
    ).get_symbols(row)
    assert "".join(register) == "1#12#21#30#40#51#62#70#80#90#100#110#121#130#140#15"
    assert (last, affirmation, negation, not_understood) == ("a", "1", "0", "2")


def test_bigram_matches_manual_calculation(fit_classifier):
    # Trained on "a 1 0 0 0" and its end: 6 symbols (4 distinct), out of a, b, <unk>, 0, 1, 2, end.
    def get_unigram(count):
        return (count + 4 / 7) / (6 + 4)

    factors = [
        (1 + get_unigram(1)) / 2,  # a at the start
        (0 + get_unigram(0)) / 2,  # 2 after a
        get_unigram(3),  # 0 after 2, an unseen history
        ((2 + 2 * get_unigram(3)) / 5) ** 2,  # 0 after 0, twice
        (1 + 2 * get_unigram(1)) / 5,  # the end after 0
    ]
    actual = fit_classifier(Bigram(), [(0, 1, 0, 0, 0, 0, 1)]).compute_log_likelihoods(
        (0, 2, 0, 0, 0)
    )
    assert actual == pytest.approx([sum(map(log, factors))], abs=1e-4)


def test_trigram_matches_manual_calculation(fit_classifier):
    singleton, zero = (1 + 4 / 7) / 10, (3 + 4 / 7) / 10
    zero_after_zero, end_after_zero = (2 + 2 * zero) / 5, (1 + 2 * singleton) / 5
    factors = [
        (1 + singleton) / 2,  # a at the start
        (1 + (1 + singleton) / 2) / 2,  # 1 after the start and a
        (1 + (1 + zero) / 2) / 2,  # 0 after a 1
        (1 + zero_after_zero) / 2,  # 0 after 1 0
        (1 + 2 * zero_after_zero) / 4,  # 0 after 0 0
        (1 + 2 * end_after_zero) / 4,  # the end after 0 0
    ]
    actual = fit_classifier(Trigram(), [(0, 1, 0, 0, 0, 0, 1)]).compute_log_likelihoods(
        (0, 1, 0, 0, 0)
    )
    assert actual == pytest.approx([sum(map(log, factors))], abs=1e-4)


def test_only_mggi_distinguishes_field_positions(fit_classifier):
    rows = [(0, 0, 0, 1, 0, 0, 0, 0, 0, 0), (0, 0, 0, 0, 1, 0, 0, 0, 0, 0)]
    samples = [(*row, class_index, 1) for class_index, row in enumerate(rows)]
    for ngram in Bigram(), Trigram():
        assert fit_classifier(ngram, samples).probabilities(rows[1]).tolist() == [0.5, 0.5]
    assert [fit_classifier(Mggi(), samples).probabilities(row).argmax() for row in rows] == [0, 1]


def test_probabilities_use_uniform_prior(fit_classifier):
    mggi = fit_classifier(Mggi(), [(0, 1, 0, 0, 0, 0, 1000), (1, 2, 0, 0, 0, 1, 1)])
    likelihoods = np.exp(mggi.compute_log_likelihoods((0, 1, 0, 0, 0)))
    assert mggi.probabilities((0, 1, 0, 0, 0)) == pytest.approx(likelihoods / likelihoods.sum())


@pytest.mark.parametrize(
    "create_classifier", [Bigram, Trigram, Mggi, lambda: Mggi(rename_ignoring_confidence)]
)
@settings(max_examples=30)
@given(data=st.data(), fields=st.integers(0, 5), context_names=st.integers(0, 3))
def test_compiled_graph_matches_fst_composition(
    fit_classifier, create_classifier, data, fields, context_names
):
    def build_row_strategy(values):  # 2 is an unseen last answer or context value
        digits = [st.integers(0, 2)] * (fields + 3)
        return st.tuples(values, *digits, *[values] * context_names)

    training = data.draw(st.lists(build_row_strategy(st.integers(0, 1)), min_size=1, max_size=12))
    samples = [(*row, index % 3, index % 4 + 1) for index, row in enumerate(training)]
    context = {f"name {n}": ["None", "many"] for n in range(context_names)}
    classifier = fit_classifier(create_classifier(), samples, context=context)
    automata = [classifier.automaton(f"c{n}") for n in range(min(3, len(samples)))]
    for row in [
        training[0],
        *data.draw(st.lists(build_row_strategy(st.integers(0, 2)), min_size=3, max_size=3)),
    ]:
        expected = [score_by_composition(fst, classifier.get_symbols(row)) for fst in automata]
        assert np.isfinite(expected).all()
        assert classifier.compute_log_likelihoods(row) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["bigram", "trigram", "mggi"])
def test_export_writes_valid_openfst_files_after_load(corpus, tmp_path, name):
    DialogManager(policy=name).fit(corpus).save(tmp_path / "model.dm")
    policy = DialogManager.load(tmp_path / "model.dm").policy
    paths = policy.classifier.export(tmp_path / "new" / "directory")
    row = (1, *map(int, "121001200000100"), 1, 0, 0)
    actual = [
        score_by_composition(pynini.Fst.read(paths[label]), policy.classifier.get_symbols(row))
        for label in policy.labels
    ]
    assert actual == pytest.approx(policy.classifier.compute_log_likelihoods(row), abs=1e-3)
    drawing = paths[policy.labels[0]].with_suffix(".dot").read_text()
    assert drawing.startswith("digraph")


def test_export_draws_only_training_arcs(fit_classifier, tmp_path):
    path = fit_classifier(Mggi(), [(0, 1, 0, 0, 0, 0, 1), (1, 2, 1, 1, 1, 1, 1)]).export(tmp_path)[
        "c0"
    ]
    arcs = re.findall(r'(\d+) -> (\d+) \[label = "(.*)/', path.with_suffix(".dot").read_text())
    assert arcs == [("0", "1", "a"), ("1", "2", "1#1"), ("2", "3", "0"), ("3", "3", "0")]


def test_export_escapes_symbols_in_dot_file(fit_classifier, tmp_path):
    path = fit_classifier(Bigram(), [(0, 1, 0, 0, 0, 0, 1)], ['say "hi" \\']).export(tmp_path)["c0"]
    assert r'label = "say \"hi\" \\/' in path.with_suffix(".dot").read_text()


def test_export_reports_unknown_label_unfitted_model_and_bad_path(fit_classifier, tmp_path):
    bigram = fit_classifier(Bigram(), [(0, 1, 0, 0, 0, 0, 1)])
    with pytest.raises(DihanaError, match="nearest known one is 'c0'"):
        bigram.export(tmp_path, ["c1"])
    with pytest.raises(DihanaError, match="not fitted"):
        Bigram().export(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(DihanaError, match="file"):
        bigram.export(tmp_path / "file")


def test_mggi_keeps_custom_renaming_after_load(corpus, collect_decisions, tmp_path):
    manager = DialogManager(policy=Mggi(lambda symbol: rename_ignoring_confidence(symbol))).fit(
        corpus
    )
    manager.save(tmp_path / "model.dm")
    loaded = DialogManager.load(tmp_path / "model.dm")
    assert collect_decisions(loaded) == collect_decisions(manager)
    assert collect_decisions(loaded) != collect_decisions(DialogManager(policy="mggi").fit(corpus))
    with pytest.raises(DihanaError, match="renaming function"):
        loaded.fit(corpus)


@pytest.mark.parametrize("symbol", [None, 3, "", "<eps>"])
def test_fit_rejects_invalid_symbol_name(corpus, symbol):
    with pytest.raises(DihanaError, match="renaming function must return"):
        DialogManager(policy=Mggi(lambda _: symbol)).fit(corpus)


def test_loaded_model_answers_without_pynini(corpus, tmp_path):
    manager = DialogManager(policy="mggi").fit(corpus)
    manager.save(tmp_path / "model.dm")
    turn = "(Services@0.1)(Order-Number=2@0.2)"
    script = f"""
import sys
sys.modules.update(pynini=None, pywrapfst=None, scipy=None, sklearn=None)
from dihana_dm import DialogManager
manager = DialogManager.load("model.dm")
print(repr(manager.start().respond("{turn}")))
manager.fit("synthetic-dihana")
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout.strip() == repr(manager.start().respond(turn))
    assert "from classifier" in result.stdout
    assert "[fst]" in result.stderr.splitlines()[-1]
