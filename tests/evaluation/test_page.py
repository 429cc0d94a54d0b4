"""The HTML report, in a real browser."""

from base64 import b64decode
from copy import deepcopy
from dataclasses import replace

import pytest

from dihana_dm import Answer, Corpus, Dialog, Turn, UserTurn, evaluate, write_corpus
from dihana_dm.evaluation.reports.formatting import iter_sections
from dihana_dm.policies.coverage.naive_bayes import NaiveBayes
from dihana_dm.policies.table import TablePolicy

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")


@pytest.fixture
def open_report(browser, tmp_path):
    def open_page(evaluation):
        evaluation.write_html(tmp_path / "report.html")
        browser.get_log("browser")
        browser.get((tmp_path / "report.html").as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield open_page
    assert browser.get_log("browser") == []


def click_element(element):
    """Scroll `element` away from the sticky header, click it, and wait for the next frame."""
    element.parent.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    element.click()
    element.parent.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")


def test_page_renders_without_external_resources(open_report, browser, comparison):
    find_elements = open_report(comparison)
    exact = comparison.to_json()["policies"]["nb"]["all"]["exact"]
    assert find_elements("#score-table tbody tr")[1].text.startswith(f"nb {exact:.1f} ±")
    assert find_elements("#differences tbody tr")[0].text.startswith("wizard over nb")
    assert [image.get_property("naturalWidth") > 0 for image in find_elements("img")] == [True] * 4
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    for link in find_elements("nav a"):
        assert find_elements(link.get_dom_attribute("href"))


def test_page_filters_and_paginates_incorrect_decisions(open_report, comparison):
    find_elements = open_report(comparison)
    nb, wizard = ((~answers.as_given["exact"]).sum() for answers in comparison.policies.values())
    assert (find_elements("#match-count")[0].text, len(find_elements(".decision"))) == (
        f"{nb} of {nb}",
        20,
    )
    index = comparison.policies["nb"].as_given["exact"].argmin()
    dialog_index, turn = comparison.turns[["dialog", "turn"]][index].tolist()
    first, dialog = find_elements(".decision")[0].text, comparison.corpus[dialog_index]
    assert f"Dialog {dialog.id}, turn {turn + 1}" in first
    assert dialog.turns[turn].answer in first
    assert comparison.turns["register"][index] in first
    assert "nb gives it probability" in first

    click_element(find_elements("#show-more")[0])
    assert len(find_elements(".decision")) == 40
    utterance_count = len(find_elements(".utterance"))
    click_element(find_elements(".decision summary")[0])
    assert len(find_elements(".utterance")) > utterance_count

    click_element(find_elements("#filters [value=unseen]")[0])
    unseen = (~comparison.policies["nb"].as_given["exact"] & ~comparison.turns["seen"]).sum()
    assert find_elements("#match-count")[0].text == f"{unseen} of {nb}"

    click_element(find_elements(".tab")[1])
    top_confusion_count = find_elements(".panel:not([hidden]) tbody td")[2].text
    click_element(find_elements(".panel:not([hidden]) button")[0])
    assert find_elements("#match-count")[0].text == f"{top_confusion_count} of {wizard}"
    find_elements("#filters input")[0].send_keys("no such words")
    assert (find_elements("#match-count")[0].text, find_elements(".decision")) == (
        f"0 of {wizard}",
        [],
    )


def test_page_shows_expected_paths_and_confusions(open_report):
    ask, close = (
        Turn(UserTurn(["Price"]), Answer(notation))
        for notation in ("(Question:Origin:Nil)", "(Closing:Nil:Nil)")
    )
    test = [Dialog((ask, ask, close)), Dialog((ask, close)), Dialog((close,)), Dialog((ask, close))]
    find_elements = open_report(evaluate([Dialog((ask,))], test=test, task="dihana", policies="nb"))
    assert [row.text.split() for row in find_elements("#paths tbody tr")] == [
        ["Question", "›", "Closing", "3", "75.0%", "57.1"],
        ["Closing", "1", "25.0%", "0.0"],
    ]
    (confusion,) = find_elements("#confusions tbody tr")
    assert confusion.text.split() == ["Closing", "Question:Origin", "4", "100.0%", "Show"]


def test_page_escapes_corpus_text(open_report, browser):
    markup = "</script></title><!--<script>\"'><img src=x onerror=document.title=1><u>$\\x$"
    user = UserTurn([markup], {"to": markup}, text=markup)
    dialogs = [
        Dialog((Turn(user, Answer(f"({markup}:{markup}{index}:Nil)"), markup),), markup)
        for index in range(5)
    ]
    find_elements = open_report(
        evaluate(Corpus(dialogs, markup), policies={markup: "nb", "other": "nb"})
    )
    assert (find_elements("u"), find_elements("img[src=x]"), len(find_elements("script"))) == (
        [],
        [],
        2,
    )
    assert browser.title.startswith(markup)
    assert find_elements(".decision")[0].text.count(markup) >= 5
    assert markup in find_elements("#confusions tbody td")[0].text
    assert all(image.get_property("naturalWidth") for image in find_elements("img"))
    click_element(find_elements("#confusions tbody button")[0])
    assert find_elements("#match-count")[0].text == "1 of 5"


class TextLengthDetector(TablePolicy):
    def domain_score(self, situation, memory):
        return len(situation.turn.text) - 10 if situation.turn.text else float("-inf")

    def listen(self, situation, memory):
        return None, self.domain_score(situation, memory) > 0


def test_page_plots_domain_scores_only_for_scoring_policies(open_report, small_corpus):
    ood_turn = Turn(
        UserTurn(text="what is the weather"), Answer("(Not-Understood:Nil:Nil)"), "", True
    )
    dialogs = [replace(dialog, turns=(ood_turn, *dialog.turns)) for dialog in small_corpus[:10]]
    policies = {"nb": "nb", "detector": TextLengthDetector(NaiveBayes())}
    find_elements = open_report(evaluate(dialogs, task="dihana", policies=policies))
    (chart,) = find_elements("#domain img")
    assert b"out of domain" in b64decode(chart.get_attribute("src").partition(",")[2])
    assert (
        "detector, out of domain: precision 100.0%, recall 100.0%" in find_elements(".note")[0].text
    )


def test_page_labels_sample_and_fits_narrow_viewport(open_report, browser, small_corpus):
    find_elements = open_report(evaluate(small_corpus, policies="nb", explained=10))
    assert find_elements("#match-count")[0].text.startswith("10 of 10, a sample of all")
    viewport = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", viewport)
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 390


def test_page_tables_fit_phone_width(open_report, browser, comparison):
    open_report(comparison)
    viewport = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", viewport)
    overflowing = browser.execute_script(
        "return [...document.querySelectorAll('html, nav, .card')]"
        ".filter(node => node.scrollWidth > node.clientWidth).map(node => node.innerText)"
    )
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert overflowing == []


def test_page_list_matches_filters_after_back(open_report, browser, comparison):
    find_elements = open_report(comparison)
    browser.execute_script("addEventListener('unload', () => {})")  # disables the page cache
    click_element(find_elements(".tab")[1])
    click_element(find_elements(".panel:not([hidden]) button")[0])
    expected = find_elements("#match-count")[0].text
    browser.get("about:blank")
    browser.back()
    browser.execute_async_script("setTimeout(arguments[0], 200)")
    assert find_elements("[name=policy]")[0].get_property("value") == "wizard"
    assert find_elements("#match-count")[0].text == expected


def test_page_search_ignores_accents_and_title_omits_directories(open_report, browser, tmp_path):
    turns = [
        Turn(UserTurn(text="a León"), Answer(f"(Question:Q{index}:Nil)")) for index in range(5)
    ]
    write_corpus([Dialog((turn,)) for turn in turns], tmp_path / "calls.jsonl")
    find_elements = open_report(evaluate(tmp_path / "calls.jsonl", policies="nb"))
    assert (browser.title, find_elements("h1")[0].text) == (
        "calls.jsonl: dihana-dm report",
        "calls.jsonl",
    )
    find_elements("#filters input")[0].send_keys("leon")
    assert find_elements("#match-count")[0].text == "5 of 5"


@pytest.mark.parametrize(
    ("interval", "expected"), [([0.5, 9], ["wizard"]), ([-9, -0.5], ["nb"]), ([-0.5, 9], [])]
)
def test_score_is_highlighted_only_for_significant_lead(comparison, interval, expected):
    summary = deepcopy(comparison.to_json())
    summary["differences"][0]["all"]["exact"]["interval"] = interval
    section = next(iter_sections(summary))
    assert [row.name for row in section.rows if row.cells[0].is_highlighted] == expected
