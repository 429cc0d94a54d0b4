import runpy
from pathlib import Path

import pytest

pytest.importorskip("pynini")


def assert_ranking_matches_paper(corpus, capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "table2.py")["main"](corpus)
    lines = [line.replace("|", "").split() for line in capsys.readouterr().out.splitlines()[5:10]]
    rows = {name: [float(cell) for cell in cells[:6:2]] for name, *cells in lines}
    assert list(rows) == ["nb", "bigram", "trigram", "mggi", "nearest"]
    for nb, bigram, trigram, mggi, _ in zip(*rows.values(), strict=True):
        assert bigram < trigram < min(mggi, nb)


def test_table2_ranking_matches_paper_on_synthetic_corpus(capsys):
    assert_ranking_matches_paper("synthetic-dihana", capsys)


def test_table2_ranking_matches_paper_on_real_corpus(shared, capsys):
    files = [shared / "bench" / f"dihana-{part}.jsonl" for part in ("train", "test")]
    assert_ranking_matches_paper(files, capsys)
