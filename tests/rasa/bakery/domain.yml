# A synthetic project, written for these tests.
version: "3.1"
intents: [greet, affirm, deny, inform, order_cake, check_stock, faq, stop, join_club, deliver]
entities:
  - flavour
  - number
  - time
  - email
  - voucher
  - customer
  - town:
      roles: [origin, destination]
slots:
  flavour:
    type: categorical
    influence_conversation: false
    values: [chocolate, lemon, carrot]
    mappings: [{type: from_entity, entity: flavour}]
  quantity:
    type: any
    mappings:
      - {type: from_entity, entity: number, conditions: [{active_loop: order_form}]}
  customer:
    type: any
    mappings: [{type: from_entity, entity: customer}]
  confirm_order:
    type: bool
    influence_conversation: false
    mappings:
      - type: from_intent
        intent: affirm
        value: true
        conditions: &confirming [{active_loop: order_form, requested_slot: confirm_order}]
      - {type: from_intent, intent: deny, value: false, conditions: *confirming}
  email:
    type: any
    mappings: [{type: from_entity, entity: email}]
  destination:
    type: any
    mappings: [{type: from_entity, entity: town, role: destination}]
  in_stock:
    type: bool
    mappings: [{type: custom}]
forms:
  order_form:
    required_slots: [flavour, quantity, customer, confirm_order]
  club_form:
    required_slots: [email]
actions: [action_place_order, action_check_stock, action_join_club, validate_order_form]
responses:
  utter_greet:
    - text: Welcome back, {customer}!
    - text: Welcome to the bakery!
  utter_ask_flavour:
    - text: Which flavour?
      buttons:
        - title: Lemon
          payload: '/inform{{"flavour": "lemon"}}'
  utter_ask_quantity: [text: How many?]
  utter_ask_customer: [text: Who is it for?]
  utter_ask_confirm_order: [text: "Order {quantity} {flavour} for {customer}?"]
  utter_ask_email: [text: What is your address?]
  utter_ask_stop: [text: Do you want to stop?]
  utter_stopped: [text: Stopped.]
  utter_ordered: [text: Your order is placed.]
  utter_in_stock: [text: We have it.]
  utter_sold_out: [text: It is sold out.]
  utter_delivery:
    - text: We deliver to {destination}.
    - text: Delivery in Leeds is free.
      condition: [{type: slot, name: destination, value: Leeds}]
  utter_faq/hours:
    - text: We open at nine.
      image: hours.png
  utter_faq/allergens: [text: Every cake may contain nuts.]
