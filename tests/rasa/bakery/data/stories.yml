stories:
  - story: stock
    steps: [intent: check_stock, action: action_check_stock, checkpoint: checked]
  - story: in stock
    steps: [checkpoint: checked, slot_was_set: [in_stock: true], action: utter_in_stock]
  - story: sold out
    steps: [checkpoint: checked, slot_was_set: [in_stock: false], action: utter_sold_out]
  - story: interrupt an order
    steps:
      - intent: order_cake
      - action: order_form
      - active_loop: order_form
      - intent: stop
      - action: utter_ask_stop
      - checkpoint: asked
  - story: stop
    steps:
      - checkpoint: asked
      - or: [intent: affirm, intent: stop]
      - action: action_deactivate_loop
      - active_loop: null
      - action: utter_stopped
  - story: go on
    steps: [checkpoint: asked, intent: deny, action: order_form]
