stories:
  - story: a question interrupts an order
    steps:
      - user: I want a cake
        intent: order_cake
      - action: order_form
      - active_loop: order_form
      - intent: faq/hours
      - action: utter_faq/hours
      - action: order_form
      - user: "[lemon](flavour)"
        intent: inform
      - action: order_form
      - active_loop: null
      - action: action_place_order
      - action: utter_ordered
  - story: expects another action than the rule's
    steps: [intent: greet, action: utter_stopped]
