from copy import replace
from itertools import pairwise

import pytest
from click.testing import CliRunner

from dihana_dm import DihanaError, read_corpus, write_corpus
from dihana_dm.cli.main import main
from dihana_dm.corpus.augment import augment
from dihana_dm.dialog.answer import FALLBACK


def test_augment_matches_published_procedure(babi_splits):
    original_corpus = babi_splits[1]
    augmented_turns = list(augment(original_corpus, ["A cheap flight, please"], ["oops"]).turns())
    in_domain_pairs = [
        (previous, turn)
        for previous, turn in pairwise([augmented_turns[-1], *augmented_turns])
        if not turn.out_of_domain
    ]
    for (previous, turn), original in zip(in_domain_pairs, original_corpus.turns(), strict=True):
        prefix = "oops " if previous.out_of_domain else ""
        assert turn.user == replace(original.user, text=prefix + original.user.text)
        assert turn.answer == original.answer
        assert original.user.text or not previous.out_of_domain

    inserted_turns = [turn for turn in augmented_turns if turn.out_of_domain]
    insertion_count = sum(previous.out_of_domain for previous, _ in in_domain_pairs)
    assert insertion_count / sum(
        bool(turn.user.text) for turn in original_corpus.turns()
    ) == pytest.approx(0.2, abs=0.015)
    assert 1 - insertion_count / len(inserted_turns) == pytest.approx(0.4, abs=0.03)
    assert {(str(turn.user), turn.answer) for turn in inserted_turns} == {
        ("(price=cheap)", FALLBACK)
    }


def test_augment_depends_only_on_seed(templated_corpus):
    first, repeated, other = (
        augment(templated_corpus, ["a", "b"], seed=seed) for seed in (1, 1, 2)
    )
    assert first == repeated != other


def test_augment_rejects_corpus_without_text(tmp_path):
    (tmp_path / "c.jsonl").write_text('{"turns": [{"user": "(A)", "answer": "(Answer:A:Nil)"}]}')
    with pytest.raises(DihanaError, match="no turn has text"):
        augment(tmp_path / "c.jsonl", ["hello"])


@pytest.fixture
def run_augment(templated_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_corpus(templated_corpus, "calls.jsonl")
    (tmp_path / "pool.txt").write_bytes("\ufeffWill it rain?\r\n\r\n...\r\nCall Zoë \r\n".encode())
    (tmp_path / "oops.txt").write_text("oops\n")
    (tmp_path / "empty.txt").write_text("\n")
    return lambda arguments: CliRunner().invoke(
        main, ["augment", "calls.jsonl", *arguments.split()]
    )


def test_augment_command_matches_library_function(run_augment, templated_corpus):
    assert (
        run_augment("--pool pool.txt --interjections oops.txt -o out.jsonl --seed 3").exit_code == 0
    )
    expected = augment(templated_corpus, ["Will it rain?", "Call Zoë"], ["oops"], seed=3)
    assert read_corpus("out.jsonl") == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--pool empty.txt -o out.jsonl", "empty.txt: no utterances"),
        ("--pool none.txt -o out.jsonl", "none.txt: No such file"),
        ("--pool pool.txt -o calls.jsonl", "also an input"),
        ("--pool pool.txt -o out.jsonl --continue 1", "(--continue) must be from 0 to 0.95, got 1"),
        ("--pool pool.txt -o out.jsonl --start nan", "start must be from 0 to 1"),
    ],
)
def test_augment_command_reports_invalid_input(run_augment, arguments, message):
    result = run_augment(arguments)
    assert result.exit_code == 2
    assert message in result.stderr
