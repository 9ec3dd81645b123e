# yaml-language-server: $schema=../.holdline/types/test.schema.json
- name: asks again until it has a number
  conversation:
    - expect: How many notebooks would you like?
    - reply: a few
    - expect: { $contains: give a number }
    - reply: "3"
    - expect: That comes to $12. Thank you!
  output: { quantity: 3, total: 12 }

- name: quotes whatever the price tool says
  mocks:
    price: { returns: { total: 99 } }
  conversation:
    - expect: How many notebooks would you like?
    - reply: "2"
    - expect: { $contains: $99 }
  calls: { price: [{ quantity: 2 }] }

- name: gives up after three days of silence
  conversation:
    - expect: How many notebooks would you like?
    - advance: 3d
  output: { quantity: 0, total: 0 }
