"""The page at /, in a real browser."""

import pytest
from serving_fixtures import DEADLINE_SECONDS

pytest.importorskip("selenium")

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

TOKEN = "a-token-for-these-tests"


class ChatPage:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get_log("browser")
        browser.get(url)

    def find_elements(self, selector):
        return self.browser.find_elements("css selector", selector)

    def wait_for_element(self, selector, count=1):
        WebDriverWait(self.browser, DEADLINE_SECONDS, 0.02).until(
            lambda _: len(self.find_elements(selector)) == count
        )
        return self.find_elements(selector)[-1]

    def submit_text(self, text):
        answer_count = len(self.find_elements(".manager"))
        self.wait_for_element("#utterance:enabled").send_keys(text, Keys.ENTER)
        return self.wait_for_element(".manager", answer_count + 1)

    def get_resource_origins(self):
        script = "return performance.getEntriesByType('resource').map(r => new URL(r.name).origin)"
        return set(self.browser.execute_script(script))


def test_page_shows_register_and_explanation_during_call(browser, start_server, model_path):
    url, _ = start_server(model_path)
    page = ChatPage(browser, url)
    page.wait_for_element("#confidence:enabled").send_keys(Keys.LEFT * 12)
    assert "(Confirmation:" in page.submit_text("the price from Madrid to Granada").text
    assert page.wait_for_element("#register").text == "020002200001000"
    assert "(Destination=Granada@0.40)" in page.wait_for_element(".caller").text
    assert page.find_elements(".unsure.changed")[-1].text.split() == [
        "2",
        "Destination",
        "Granada",
        "0.40",
    ]
    assert "Heard" in page.wait_for_element("#reasons").text
    assert len(page.find_elements("#alternatives li")) > 1

    page.wait_for_element("#confidence").send_keys(Keys.END)
    page.submit_text("(Price)(Origin=Madrid)(Destination=Granada)")
    assert page.wait_for_element("#register").text == "010001100001000"
    page.find_elements(".manager button")[1].click()
    assert page.wait_for_element("#register").text == "020002200001000"

    page.submit_text(r"(Destination=<img id\=markup>@0.3)")
    assert "<img id=markup>" in page.wait_for_element("#fields").text
    assert not page.find_elements("#markup")
    console_messages = [entry for entry in browser.get_log("browser") if entry["level"] != "DEBUG"]
    assert (page.get_resource_origins(), console_messages) == ({url}, [])

    page.wait_for_element("#utterance:enabled").send_keys("(Huor)", Keys.ENTER)
    assert "'Hour'" in page.wait_for_element("#error:not([hidden])").text
    page.wait_for_element("#utterance:enabled").clear()
    page.submit_text("(Transfer)")
    assert "transferred" in page.wait_for_element(".ending").text
    page.wait_for_element("#restart:enabled").click()
    page.wait_for_element("#log li")


def test_page_prompts_for_token_and_docs_load_offline(browser, start_server, model_path):
    url, _ = start_server(model_path, DIHANA_DM_TOKEN=TOKEN)
    page = ChatPage(browser, url)
    page.wait_for_element("#unlock:not([hidden]) input").send_keys(TOKEN, Keys.ENTER)
    page.wait_for_element("#silence:enabled").click()
    page.wait_for_element(".manager", 2)
    assert page.wait_for_element("#source").text == "fallback"

    page = ChatPage(browser, f"{url}/docs")
    page.wait_for_element(".opblock", 7)
    assert page.get_resource_origins() == {url}


# Applies each request on the server, and then reports a network error for the first N.
DROP_REPLIES_SCRIPT = """
    const originalFetch = window.fetch;
    let remainingCount = arguments[0];
    window.fetch = async (...parameters) => {
        const response = await originalFetch(...parameters);
        if (remainingCount-- > 0) throw new TypeError("Failed to fetch");
        return response;
    };
"""


def test_page_recovers_from_reload_lost_reply_and_expiry(browser, start_server, model_path):
    url, _ = start_server(model_path)
    page = ChatPage(browser, url)
    page.submit_text("to Granada")
    transcript = page.wait_for_element("#log").text
    browser.refresh()
    assert "resumed" in page.wait_for_element(".notice").text
    assert page.wait_for_element("#log").text.startswith(transcript)

    browser.execute_script(DROP_REPLIES_SCRIPT, 1)
    page.submit_text("(Price)")
    browser.execute_script(DROP_REPLIES_SCRIPT, 2)  # the transcript is lost too
    utterance = page.wait_for_element("#utterance")
    utterance.send_keys("(Origin=Vigo)", Keys.ENTER)
    page.wait_for_element("#error:not([hidden])")
    page.submit_text("")
    assert utterance.get_property("value") == ""
    page.submit_text("(Hour)")
    turns = [element.text for element in page.find_elements(".caller")]
    assert turns[1:] == ["(Price)", "(Origin=Vigo)", "(Hour)"]

    browser.execute_script("sessionStorage.setItem(sessionStorage.key(0), 'expired')")
    browser.refresh()
    assert "expired" in page.wait_for_element(".notice").text


def test_page_is_usable_by_keyboard_at_phone_width(browser, start_server, model_path, request):
    viewport = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", viewport)
    request.addfinalizer(
        lambda: browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    )
    page = ChatPage(browser, start_server(model_path)[0])
    page.wait_for_element("#utterance:focus")

    def press_keys(*keys):
        ActionChains(browser).send_keys(*keys).perform()

    press_keys(Keys.TAB * 2, Keys.LEFT * 12, Keys.TAB, Keys.ENTER)
    page.wait_for_element(".manager", 2)
    page.wait_for_element("#silence:focus")
    page.submit_text("(Price@0.9)(Destination=Granada)")
    page.wait_for_element("#utterance:focus")
    assert page.find_elements(".caller")[-1].text == "(Price@0.90)(Destination=Granada@0.40)"
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 320

    page.wait_for_element("#confidence").send_keys(Keys.END)
    page.submit_text("(Transfer)")
    page.wait_for_element("#restart:focus")
    press_keys(Keys.ENTER)
    page.wait_for_element("#utterance:focus")
