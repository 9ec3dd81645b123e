- name: approves
  mocks: &kettle
    find_order: { returns: { item: kettle, total: 40 } }
  conversation:
    - { on: Customer, expect: "What is your order number?" }
    - { on: Customer, reply: A-100 }
    - { on: Customer, expect: "What is wrong with the kettle?" }
    - { on: Customer, reply: It leaks. }
    - { on: Customer, expect: { $contains: within three days } }
    - { on: Approver, expect: "Refund $40 for order A-100? The customer says: It leaks. (yes or no)" }
    - { on: Approver, reply: "Yes" }
    - { on: Customer, expect: Your refund of $40 is approved. }
  output: { outcome: approved }
  calls: { find_order: [{ id: A-100 }] }

- name: declines
  mocks: *kettle
  conversation:
    - { on: Customer, expect: { $contains: order number } }
    - { on: Customer, reply: A-100 }
    - { on: Customer, expect: { $contains: What is wrong } }
    - { on: Customer, reply: The colour. }
    - { on: Customer, expect: { $contains: within three days } }
    - { on: Approver, expect: { $contains: The colour. } }
    - { on: Approver, reply: "No" }
    - { on: Customer, expect: "Sorry, we can't refund this order." }
  output: { outcome: declined }

- name: tells both parties when time runs out
  mocks: *kettle
  conversation:
    - { on: Customer, expect: { $contains: order number } }
    - { on: Customer, reply: A-100 }
    - { on: Customer, expect: { $contains: What is wrong } }
    - { on: Customer, reply: It leaks. }
    - { on: Customer, expect: { $contains: within three days } }
    - { on: Approver, expect: { $contains: Refund $40 } }
    - advance: 3d
    - { on: Approver, expect: { $contains: A reminder } }
    - { on: Approver, expect: { $contains: withdrawn } }
    - { on: Customer, expect: { $contains: no decision } }
  output: { outcome: timed_out }

- name: stops at an unknown order
  mocks:
    find_order: { throws: { code: http_error, message: Not Found, status: 404 } }
  conversation:
    - { on: Customer, expect: { $contains: order number } }
    - { on: Customer, reply: Z-999 }
    - { on: Customer, expect: We can't find order Z-999. }
  output: { outcome: unknown_order }
