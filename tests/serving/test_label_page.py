"""The page of `dihana-dm label`, in a real browser and against the real command."""

import subprocess
import sys
from contextlib import ExitStack, closing
from signal import SIGINT, SIGTERM

import pytest
from labeling_fixtures import read_labelled_dialogs, write_served_log, write_transcripts

pytest.importorskip("selenium")
pytest.importorskip("fastapi")

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from dihana_dm import read_corpus
from dihana_dm.labeling.calls import read_calls
from dihana_dm.labeling.edits import Member, NameGroup
from dihana_dm.labeling.spot_checks import is_spot_check_due
from dihana_dm.labeling.transcript_session import TranscriptSession
from dihana_dm.testing.dialogs.cases import read_dialog_tests

TOKEN = "a-token-for-these-tests"
MARKUP = "😀 <img src=x onerror=alert(1)> for two"
# Each edit waits for its training, so that the questions do not depend on thread scheduling.
SYNCHRONOUS_MAIN = """
import runpy
from dihana_dm.serving.labeling import operations
assert operations.EDIT_WAIT_SECONDS
operations.EDIT_WAIT_SECONDS = None
runpy.run_module("dihana_dm", run_name="__main__")
"""


class LabelPage:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get_log("browser")
        browser.get(url)

    def press_keys(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def press_with_modifier(self, modifier, key):
        ActionChains(self.browser).key_down(modifier).send_keys(key).key_up(modifier).perform()

    def get_text(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return "\n".join(self.browser.execute_script(script, selector))

    def wait_until(self, condition):
        WebDriverWait(self.browser, 300, 0.05).until(lambda _: condition())

    def wait_for_text(self, selector, text):
        self.wait_until(lambda: text in self.get_text(selector))

    def wait_for_focus(self, selector):
        script = "return document.activeElement.matches(arguments[0])"
        self.wait_until(lambda: self.browser.execute_script(script, selector))

    def assert_fits_width(self):
        script = "const e = document.documentElement; return e.scrollWidth - e.clientWidth"
        assert self.browser.execute_script(script) == 0


@pytest.fixture
def phone(browser):
    metrics = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    yield browser
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.fixture
def start_label(tmp_path):
    with ExitStack() as stack:

        def start_label(source, *options):
            arguments = ["label", source, "-o", tmp_path / "out.jsonl", "--port=0", *options]
            process = subprocess.Popen(
                [sys.executable, "-c", SYNCHRONOUS_MAIN, *arguments],
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process.stdout.readline().split()[4], process

        yield start_label


def test_keyboard_edits_survive_kill_and_train_a_bot(phone, start_label, tmp_path):
    source = tmp_path / "calls.txt"
    source.write_text("\n".join([f"Caller: {MARKUP}\nAgent: Which day?\n"] * 3), encoding="utf-8")
    content = source.read_bytes()
    url, process = start_label(source)
    page = LabelPage(phone, url)
    for edit_count in "12":
        page.wait_for_focus("[role=combobox]")
        if page.get_text(".speaker") == "caller":
            assert page.get_text(".member .text") == MARKUP
            page.press_keys("=", "two", Keys.TAB, "party_size", Keys.ENTER)
            page.wait_for_text("button.mark", "two")
            page.press_keys(Keys.ESCAPE, "ReserveTable", Keys.ENTER, Keys.ENTER)
        else:
            page.press_keys(Keys.ESCAPE, "ques", Keys.ENTER, "date", Keys.ENTER, Keys.ENTER)
        page.wait_for_text("#edit-count", edit_count)
        page.assert_fits_width()
    assert not phone.find_elements("css selector", "main img")
    script = "return performance.getEntriesByType('resource').map(r => new URL(r.name).origin)"
    assert set(phone.execute_script(script)) == {url}
    assert phone.get_log("browser") == []

    process.kill()
    process.wait()
    url, _ = start_label(source)
    page = LabelPage(phone, f"{url}/#talk")
    page.wait_for_focus("#chat-input")
    assert page.get_text("#edit-count") == "2"
    page.press_keys("for two", Keys.ENTER)
    page.wait_for_text("#chat .agent", "Which day?")
    page.assert_fits_width()
    turns = {(str(each.user), each.answer) for each in read_corpus(tmp_path / "out.jsonl").turns()}
    assert turns == {("(ReserveTable)(party_size=2)", "(Question:date:Nil)")}
    assert source.read_bytes() == content


def test_token_page_splits_renames_and_undoes(browser, start_label, tmp_path):
    source = write_transcripts(tmp_path / "calls.csv", read_labelled_dialogs()[:30])
    page = LabelPage(browser, start_label(source, "--token", TOKEN)[0])
    page.wait_for_focus("#token")
    page.press_keys(TOKEN, Keys.ENTER)
    page.wait_for_focus("[role=combobox]")
    while (member_count := len(browser.find_elements("css selector", ".member"))) < 2:
        skipped = page.get_text(".members")
        page.press_keys(">")
        page.wait_until(lambda skipped=skipped: page.get_text(".members") != skipped)
    page.press_keys("2", Keys.BACKSPACE, "Other", Keys.ENTER, Keys.ENTER)
    page.wait_for_text("#label-view .member .chip", "Other")
    page.wait_for_focus("#label-view [role=combobox]")
    page.press_keys(Keys.ESCAPE, "First", Keys.ENTER, Keys.ENTER)
    page.wait_for_text("#accepted-count", str(member_count))

    browser.find_element("link text", "Groups").send_keys(Keys.ENTER)
    page.wait_for_text(".rows .chip", "First")
    assert "Other" in page.get_text(".rows .chip")
    browser.find_element("xpath", "//button[.//*[.='First']]").send_keys(Keys.ENTER)
    page.press_keys(Keys.BACKSPACE, "Second", Keys.ENTER, Keys.ENTER)
    page.wait_for_text(".rows .chip", "Second")
    page.press_with_modifier(Keys.CONTROL, "z")
    page.wait_for_text(".rows .chip", "First")


def test_spot_check_counts_changed_row_as_wrong(phone, start_label, tmp_path):
    source = write_transcripts(tmp_path / "calls.csv", read_labelled_dialogs()[:3])
    with closing(TranscriptSession(read_calls(source), tmp_path / "out.jsonl")) as session:
        keys = iter(session.labeler.pool.analyses)
        while not is_spot_check_due(session.accepted):
            session.apply_edit(NameGroup((Member(next(keys)),), ("Closing",)))
    page = LabelPage(phone, start_label(source)[0])
    page.wait_for_focus("#label-view .primary")
    page.assert_fits_width()
    page.press_keys("3", "Transfer", Keys.ENTER, Keys.ENTER)
    page.wait_for_text("#label-view .chip", "Transfer")
    page.wait_for_focus("#label-view .primary")
    page.press_keys(Keys.ENTER)
    page.wait_for_text("#accuracy", "88%")  # 7 of 8


@pytest.mark.parametrize("signal_number", [SIGINT, SIGTERM])
def test_review_corrects_turn_and_keeps_it_as_test(phone, start_label, tmp_path, signal_number):
    url, process = start_label(write_served_log(tmp_path / "log.jsonl"))
    page = LabelPage(phone, url)
    page.wait_for_focus(".flagged .message.caller")
    assert page.get_text("#calls li:first-child .signal") == "loop\nhang-up\nnot understood"
    page.assert_fits_width()
    page.press_keys(Keys.ENTER, "=", "Friday", Keys.TAB, "date", Keys.ENTER)
    page.wait_for_text("dialog button.mark", "Friday")
    page.press_keys(Keys.ENTER)
    page.wait_for_text("#call .mark", "Friday")
    page.press_keys(Keys.TAB, Keys.ENTER, Keys.BACKSPACE, "conf date", Keys.ENTER, Keys.ENTER)
    page.wait_for_text("#call .agent .accepted", "corrected")
    page.press_keys(Keys.TAB, Keys.ENTER)
    page.wait_for_text("#notice", "as a test")
    page.press_keys("a")
    page.wait_for_text("#review-count", "1 of 6")
    process.send_signal(signal_number)
    assert process.wait(300) == 0

    [case] = read_dialog_tests(tmp_path / "out.tests.toml")
    assert [turn.user for turn in case.turns] == ["a table", "on Friday"]
    assert case.turns[-1].values == {"date": "2027-01-08"}
    [dialog] = read_corpus(tmp_path / "out.jsonl")
    assert dialog.turns[-1].answer == case.turns[-1].answer == "(Confirmation:date:date)"
