nlu:
  - intent: greet
    examples: |
      - hello
      - hi
      - hey there
      - good morning
      - hi there
  - intent: affirm
    examples: |
      - yes
      - yes please
      - sure
      - go for it
      - that is right
  - intent: deny
    examples: |
      - no
      - no thanks
      - nope
      - not now
      - I do not
  - intent: inform
    examples: |
      - [lemon](flavour)
      - [choc](flavour:chocolate) please
      - make it [carrot](flavour)
      - 3
      - make it 12
      - 2 please
      - for [Ana](customer)
      - it is for [Tom Hill](customer)
      - for [Priya](customer) please
      - it's for [Joe](customer)
      - my address is a@example.org
      - b@example.com
      - my code is [AB-1234](voucher)
  - intent: order_cake
    examples: |
      - I want to order a cake
      - order a [lemon](flavour) cake
      - I'd like 2 [chocolate](flavour) cakes
      - order a cake for [Mia](customer)
      - can I buy a cake
      - I want a cake for [Omar](customer)
  - intent: check_stock
    examples: |
      - is the [lemon](flavour) cake in stock
      - do you have any left
      - anything in stock today
      - do you have [carrot](flavour) in stock
  - intent: faq/hours
    examples: |
      - when do you open
      - what are your opening hours
      - are you open now
      - when do you close
  - intent: faq/allergens
    examples: |
      - does it contain nuts
      - I have an allergy
      - which allergens are there
      - any nuts in it
  - intent: stop
    examples: |
      - stop
      - cancel that
      - forget it
      - stop this
  - intent: join_club
    examples: |
      - join the club
      - I want to join
      - sign me up for the club
      - become a member
  - intent: deliver
    examples: |
      - deliver to [Leeds]{"entity": "town", "role": "destination"}
      - do you deliver from [Leeds]{"entity": "town", "role": "origin"} to [York]{"entity": "town", "role": "destination"}
      - can you deliver to [Hull]{"entity": "town", "role": "destination"} from [York]{"entity": "town", "role": "origin"}
      - deliver from [Hull]{"entity": "town", "role": "origin"}
      - delivery to [Bath]{"entity": "town", "role": "destination"}
  - synonym: lemon
    examples: |
      - citrus
  - lookup: flavour
    examples: |
      - red velvet
  - regex: voucher
    examples: |
      - \b[A-Z]{2}-\d{4}\b
