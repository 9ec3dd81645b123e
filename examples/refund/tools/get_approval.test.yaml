- name: reminds after two days, and still takes the answer
  input: { question: Refund $40? }
  conversation:
    - { on: Approver, expect: Refund $40? (yes or no) }
    - advance: 2d
    - { on: Approver, expect: "A reminder: one day is left to decide." }
    - { on: Approver, reply: "Yes" }
  output: { outcome: approved }

- name: asks again after an unclear answer, and keeps the deadline
  input: { question: Refund $40? }
  conversation:
    - { on: Approver, expect: Refund $40? (yes or no) }
    - advance: 1d
    - { on: Approver, reply: Perhaps }
    - { on: Approver, expect: Do you approve? (yes or no) }
    - advance: 2d
    - { on: Approver, expect: { $contains: A reminder } }
    - { on: Approver, expect: { $contains: withdrawn } }
  output: { outcome: timed_out }
