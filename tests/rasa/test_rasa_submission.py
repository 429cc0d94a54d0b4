"""A form's slots reach its irreversible action across lookups, questions and corrections."""

import pytest

from dihana_dm import DialogManager

pytestmark = pytest.mark.filterwarnings("ignore::dihana_dm.errors.RasaImportWarning")

DOMAIN = """
intents: [rent, sign, inform, affirm, deny, hours, rates, extras, close]
entities: [city, number, extra, driver]
slots:
  city: {type: any, mappings: [{type: from_entity, entity: city}]}
  days:
    type: any
    mappings:
      - type: from_entity
        entity: number
        conditions: [{active_loop: rent_form, requested_slot: days}]
  driver: {type: any, mappings: [{type: from_entity, entity: driver}]}
  extras:
    type: list
    influence_conversation: false
    mappings: [{type: from_entity, entity: extra}]
  price: {type: any, mappings: [type: custom]}
  available: {type: bool, mappings: [type: custom]}
forms:
  rent_form: {required_slots: [city, days]}
  driver_form: {required_slots: [driver]}
actions: [action_quote, action_reset, action_book, action_close]
responses:
  utter_ask_city: [text: Where?]
  utter_ask_days: [text: How long?]
  utter_ask_driver: [text: Who?]
  utter_offer: [text: "{city}, {days} days, {price} euros?"]
  utter_booked: [text: Booked.]
  utter_declined: [text: Not booked.]
  utter_sold_out: [text: Sold out.]
  utter_extras: [text: "Added {extras}."]
  utter_rates: [text: Ten a day.]
  utter_hours: [text: Always., {text: Always online., channel: rest}]
"""
STORIES = """
stories:
  - story: quote
    steps:
      - intent: rent
      - action: rent_form
      - active_loop: rent_form
      - active_loop: null
      - action: action_quote
      - checkpoint: quoted
  - story: offer
    steps:
      - checkpoint: quoted
      - slot_was_set: [available: true]
      - action: utter_offer
      - checkpoint: asked
  - story: sold out
    steps:
      - checkpoint: quoted
      - slot_was_set: [available: false]
      - action: utter_sold_out
      - action: action_reset
  - story: accept
    steps: [checkpoint: asked, intent: affirm, action: action_book, action: utter_booked]
  - story: decline
    steps:
      - checkpoint: asked
      - intent: deny
      - action: action_reset
      - slot_was_set: [available: null]
      - action: utter_declined
  - story: rates
    steps: [intent: rates, action: utter_rates]
  - story: two forms
    steps:
      - intent: sign
      - action: driver_form
      - active_loop: driver_form
      - active_loop: null
      - action: rent_form
      - active_loop: rent_form
      - active_loop: null
      - action: action_quote
      - checkpoint: quoted
rules:
  - {rule: hours, steps: [intent: hours, action: utter_hours]}
  - {rule: extras, steps: [intent: extras, action: utter_extras]}
  - {rule: close, steps: [intent: close, action: action_close]}
"""
FORM = '/rent{"city": "Faro"}', '/inform{"number": 3}'
ARGUMENTS = {"city": "Faro", "days": "3", "price": "30"}


def quote_price(values, key):
    return {"price": 10 * int(values["days"]), "available": values["city"] != "Beja"}


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rental")
    (directory / "data").mkdir()
    (directory / "domain.yml").write_text(DOMAIN)
    (directory / "data" / "stories.yml").write_text(STORIES)
    return DialogManager.from_rasa(directory, read_only=["action_quote", "action_reset"])


@pytest.fixture
def run_call(manager, executions):
    def record_execution(values, key):
        executions.append(values)

    def send_messages(*texts, **overrides):
        actions = {
            "action_quote": quote_price,
            "action_reset": lambda values, key: {"reset_slots": ["available"]},
            "action_book": record_execution,
            "action_close": record_execution,
        }
        call = manager.with_actions(actions | overrides).start()
        return [call.hear(text) for text in texts][-1]

    return send_messages


def test_hear_passes_form_slots_and_stated_price_after_one_yes(run_call, executions):
    assert run_call(*FORM).text == "Faro, 3 days, 30 euros?"
    assert run_call(*FORM, "yes").text == "Booked."
    assert executions == [ARGUMENTS]


@pytest.mark.parametrize("intent", ["inform", "affirm", "deny"])
def test_hear_repeats_lookup_after_correction(run_call, executions, intent):
    correction = f'/{intent}{{"number": 5}}'
    assert run_call(*FORM, correction).text == "Faro, 5 days, 50 euros?"
    assert not executions
    run_call(*FORM, correction, "yes")
    assert executions == [{"city": "Faro", "days": "5", "price": "50"}]


def test_hear_repeats_lookup_after_correction_of_builtin_read_back(run_call):
    assert run_call(*FORM, "/hours", "yes", '/inform{"city": "Beja"}').text == "Sold out."


@pytest.mark.parametrize("digression", ["/hours", "/rates", "/inform"])
def test_hear_reads_back_again_after_digression(run_call, executions, digression):
    assert run_call(*FORM, digression, "no").text == "Not booked."
    assert run_call(*FORM, digression, "yes").text.startswith("Shall I go ahead")
    assert not executions
    run_call(*FORM, digression, "yes", "yes")
    assert executions == [ARGUMENTS]


@pytest.mark.parametrize("replies", [["yes"], ["no"], ['/inform{"city": "Beja"}'], []])
def test_hear_starts_form_afresh_after_its_story(run_call, replies):
    assert run_call(*FORM, *replies, "/rent").text == "Where?"


@pytest.mark.parametrize("intent", ["inform", "rent"])
def test_hear_withdraws_offer_after_lookup_fails(run_call, intent):
    decision = run_call(*FORM, f'/{intent}{{"city": "Beja"}}', "yes")
    assert decision.text == "Sorry, I didn't understand that."


@pytest.mark.parametrize("intent", ["hours", "rates"])
def test_hear_keeps_form_values_during_digression(run_call, executions, intent):
    run_call(*FORM, f'/{intent}{{"city": "Beja"}}', "yes", "yes")
    assert executions == [ARGUMENTS]


def test_hear_passes_slot_that_no_form_requests(run_call, executions):
    texts = *FORM, '/extras{"extra": ["gps", "seat"]}'
    assert run_call(*texts).text == "Added gps, seat."
    run_call(*texts, "yes", "yes")
    assert executions == [ARGUMENTS | {"extras": '["gps", "seat"]'}]


def test_hear_passes_slots_of_consecutive_forms(run_call, executions):
    texts = '/sign{"driver": "Ann"}', '/inform{"city": "Faro"}', FORM[1], "yes", "yes"
    run_call(*texts)
    assert executions == [ARGUMENTS | {"driver": "Ann"}]


def test_hear_omits_form_slots_from_unrelated_action(run_call, executions):
    run_call(*FORM, '/close{"driver": "Ann"}', "yes")
    assert executions == [{"driver": "Ann"}]


def test_hear_discards_values_of_message_that_falls_back(run_call):
    assert run_call('/inform{"city": "Faro"}').values == {}


def test_hear_prefers_variation_for_rest_channel(run_call):
    assert {run_call(*["/hours"] * count).text for count in (1, 2)} == {"Always online."}


def test_hear_sends_buttons_and_image_that_function_returns(run_call):
    content = {"text": "Pick.", "buttons": [{"title": "A", "payload": "/rent"}], "image": "a.png"}
    decision = run_call("/close", "yes", action_close=lambda values, key: content)
    assert decision.messages == [content]
