import json
import math

import pytest

from dihana_dm import UserTurn, read_corpus
from dihana_dm.corpus.augment import augment
from dihana_dm.dialog.example import Example
from dihana_dm.policies.out_of_domain import OutOfDomainDetector
from dihana_dm.policies.out_of_domain.delexicalization import delexicalize_tokens
from dihana_dm.policies.out_of_domain.likelihood import LikelihoodRatioModel, TextCounts
from dihana_dm.policies.privacy import find_public_content
from dihana_dm.tracking.rule_tracker import RuleTracker, create_situation
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.task_inference import infer_task


def fit_detector(corpus):
    task = infer_task(corpus)
    return task, fit_examples(task, replay_dialogs(task, corpus))


def fit_examples(task, dialogs):
    return OutOfDomainDetector.fit(dialogs, find_public_content(task, dialogs))


def classify_turns(task, detector, corpus):
    examples = [example for dialog in replay_dialogs(task, corpus) for example in dialog]
    return [e.out_of_domain for e in examples], [
        detector.is_out_of_domain(e.situation) for e in examples
    ]


def build_situation(task, text, **attributes):
    return RuleTracker().update_state(
        task, create_situation(task), UserTurn(attributes=attributes, text=text)
    )


@pytest.fixture(scope="module")
def task_and_detector(babi_splits):
    return fit_detector(babi_splits[0])


def test_score_bigram_matches_manual_calculation():
    counts = TextCounts()
    for tokens in ["a", "b"], ["a", "b"], ["a"]:
        counts.add_turn("(Question:Nil)", tokens, {})
    model = LikelihoodRatioModel(counts)
    # One of the 4 distinct bigrams ends in b; a has count 3 and 2 distinct successors.
    backoff = 0.9 * 2 / 3
    bigram = (2 - 0.9) / 3 + backoff / 4
    assert model.score_bigram("a", "b") == pytest.approx(
        math.log(bigram / (0.6 / 4 + 0.13 * bigram))
    )
    assert model.score_bigram("a", "new") == pytest.approx(math.log(backoff * 0.14))


def test_score_acts_scales_with_frequency_and_confidence():
    counts = TextCounts()
    for acts in ["Closing"], ["Closing"], []:
        counts.add_turn("(New-Query:Nil)", ["bye"], {}, acts)
    score_acts = LikelihoodRatioModel(counts).score_acts
    assert score_acts("(New-Query:Nil)", {"Closing": 1}) == pytest.approx(math.log(2 / 4 / 0.01))
    assert score_acts("(New-Query:Nil)", {"Closing": 0.2}) == pytest.approx(math.log(10))
    assert (
        score_acts("(New-Query:Nil)", {"Restart": 1})
        == score_acts("(Opening:Nil)", {"Closing": 1})
        == 0
    )


def test_detector_accepts_unknown_words_with_expected_act(shared):
    corpus = read_corpus(shared / "bench/dihana-train.jsonl")
    task, detector = fit_detector(corpus)
    answer = task.resolve_answer("(Answer:Price:Price)(New-Query:Nil:Nil)")
    situation = RuleTracker().commit_answer(task, create_situation(task), answer)

    def is_rejected(text, **acts):
        return detector.is_out_of_domain(
            RuleTracker().update_state(task, situation, UserTurn(acts=acts, text=text))
        )

    goodbye = "no, con eso me apaño, adiós"
    assert is_rejected(goodbye)
    assert not is_rejected(goodbye, Negation=1, Closing=1)
    assert is_rejected("no sé cuándo tengo cita con el dentista", Negation=1)


def test_delexicalize_tokens_collapses_multiword_value():
    values = {"new": "=city", "york": "=city"}
    assert delexicalize_tokens(["no", "no", "new", "york"], values) == ["no", "no", "=city"]


@pytest.mark.parametrize(
    ("text", "attributes", "expected"),
    [
        ("What time is my dentist appointment?", {}, True),
        ("Sorry, what time is my dentist appointment?", {}, True),
        ("I need a cheap flight to Paris", {"price": "cheap"}, True),
        ("play some jazz", {}, True),
        ("Sorry about the dog! Cheap Thai food", {"price": "cheap", "food": "thai"}, False),
        ("omg my bad dude, what's the phone number", {}, False),
        ("i want papua new guinean food", {"food": "papua new guinean"}, False),
        ("chineeese", {}, False),
        ("", {}, False),
        ("?!", {}, False),
    ],
)
def test_detector_classifies_single_turn(task_and_detector, text, attributes, expected):
    task, detector = task_and_detector
    assert detector.is_out_of_domain(build_situation(task, text, **attributes)) is expected


def test_score_turn_is_lower_after_out_of_domain_turn(task_and_detector):
    task, detector = task_and_detector
    situation = build_situation(task, "whoa wrong window phone number")
    assert detector.score_turn(situation._replace(after_out_of_domain=True)) < detector.score_turn(
        situation
    )


def test_detector_reaches_f1_on_augmented_babi(
    task_and_detector, babi_splits, out_of_domain_utterances
):
    from sklearn.metrics import f1_score

    assert (
        f1_score(
            *classify_turns(*task_and_detector, augment(babi_splits[1], *out_of_domain_utterances))
        )
        >= 0.95
    )
    predictions = classify_turns(*task_and_detector, babi_splits[1])[1]
    assert sum(predictions) <= 0.01 * len(predictions)


@pytest.mark.parametrize("pattern", ["sim-M/{}.json", "sim-R/{}.jsonl"])
def test_detector_reaches_f1_on_augmented_google_corpora(shared, out_of_domain_utterances, pattern):
    from sklearn.metrics import f1_score

    train, test = (read_corpus(shared / pattern.format(part)) for part in ("train", "test"))
    assert (
        f1_score(*classify_turns(*fit_detector(train), augment(test, *out_of_domain_utterances)))
        >= 0.92
    )


@pytest.mark.parametrize("name", ["dihana", "dstc2", "flights", "movies", "trains"])
def test_detector_false_positive_rate_is_low_on_real_corpora(shared, name):
    train, test = (read_corpus(shared / f"bench/{name}-{part}.jsonl") for part in ("train", "test"))
    predictions = classify_turns(*fit_detector(train), test)[1]
    assert sum(predictions) <= 0.01 * len(predictions)


def test_fit_returns_none_for_templated_or_short_text(templated_corpus, babi_splits):
    assert fit_detector(templated_corpus)[1] is None
    assert fit_detector(babi_splits[0][:20])[1] is None
    assert fit_detector(read_corpus("synthetic-dihana"))[1] is None


def test_fit_ignores_held_out_and_out_of_domain_turns(task_and_detector, babi_splits):
    task, _ = task_and_detector
    dialogs = replay_dialogs(task, babi_splits[0][:200])
    situation = build_situation(task, "what time is my dentist appointment")
    extra = [Example(situation, None), Example(situation, dialogs[0][0].answer, True)]
    assert fit_examples(task, [*dialogs, extra]).to_data() == fit_examples(task, dialogs).to_data()


@pytest.mark.parametrize(("dialog_count", "expected"), [(2, False), (3, True)])
def test_fit_stores_pair_of_common_words_only_from_three_dialogs(
    task_and_detector, babi_splits, dialog_count, expected
):
    task, _ = task_and_detector
    dialogs = replay_dialogs(task, babi_splits[0][:200])
    example = Example(build_situation(task, "goodbye number restaurant"), dialogs[0][0].answer)
    bigrams = fit_examples(task, [*dialogs, *[[example] * 5] * dialog_count]).to_data()["bigrams"]
    pairs = [(first, second) for first, second, _ in bigrams]
    assert (("goodbye", "number") in pairs) is expected
    assert (("number", "restaurant") in pairs) is expected
    assert pairs == sorted(pairs)


def test_restrict_content_backs_off_for_private_pair():
    counts = TextCounts()
    for tokens in ["a", "b"], ["a", "b"], ["a", "c"]:
        counts.add_turn("(Question:Nil)", tokens, {})
    model = LikelihoodRatioModel(counts.restrict_content({"a", "b", "c"}, {("a", "b")}))
    # One of the 5 distinct bigrams ends in c; the backoff gets the count of (a, c) and a discount.
    bigram = (1 + 0.9) / 3 / 5
    assert model.score_bigram("a", "c") == pytest.approx(
        math.log(bigram / (0.6 / 5 + 0.13 * bigram))
    )
    assert model.vocabulary == {"", "a", "b", "c"}


def test_detector_round_trips_through_json(
    task_and_detector, babi_splits, out_of_domain_utterances
):
    task, detector = task_and_detector
    restored = OutOfDomainDetector.from_data(json.loads(json.dumps(detector.to_data())))
    situations = [
        e.situation
        for d in replay_dialogs(task, augment(babi_splits[1][:50], *out_of_domain_utterances))
        for e in d
    ]
    assert restored.threshold == detector.threshold
    assert list(map(restored.score_turn, situations)) == list(map(detector.score_turn, situations))
