rules:
  - rule: greet
    steps: [intent: greet, action: utter_greet]
  - rule: answer a question
    steps: [intent: faq, action: utter_faq]
  - rule: deliver
    steps: [intent: deliver, action: utter_delivery]
  - rule: start an order
    steps: [intent: order_cake, action: order_form, active_loop: order_form]
  - rule: submit an order
    condition: [active_loop: order_form]
    steps:
      - action: order_form
      - active_loop: null
      - action: action_place_order
      - action: utter_ordered
  - rule: start joining
    steps: [intent: join_club, action: club_form, active_loop: club_form]
  - rule: finish joining
    condition: [active_loop: club_form]
    steps: [action: club_form, active_loop: null, action: action_join_club]
