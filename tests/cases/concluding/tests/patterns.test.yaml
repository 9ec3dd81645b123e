- name: all requirements met - the step stays open until nothing is missing
  input: { pattern: all_met }
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: A passport and a payslip please. } }
      - { call: conclude, with: { outcome: waitForReply, summary: Asked for both. } }
      - { call: update_item, with: { missing: [payslip] } }
      - { call: conclude, with: { outcome: finish, summary: Have the passport. } }
      - { call: update_item, with: { missing: [] } }
      - { call: conclude, with: { outcome: finish, summary: Have both. } }
  conversation:
    - expect: A passport and a payslip please.
    - reply: My passport
    - step: all_met
    - reply: My payslip
  properties: { missing: [] }
  stepChat:
    - "Conclusion: Asked for both."
    - "Conclusion: Have the passport.\nThe finish condition is not met, so the step stays open."
    - "Conclusion: Have both.\nThe finish condition is met."

- name: single response - one reply is recorded, and finishes the step
  input: { pattern: plain }
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: "Your portfolio?" } }
      - { call: conclude, with: { outcome: waitForReply, summary: Asked. } }
      - { call: update_item, with: { answer: example.com/ada } }
      - { call: conclude, with: { outcome: finish, summary: Recorded. } }
  conversation:
    - expect: Your portfolio?
    - step: plain
    - reply: example.com/ada
  properties: { answer: example.com/ada }

- name: time-bounded - the step goes on after 12 hours of silence, and no sooner
  input: { pattern: plain }
  mocks:
    model:
      - { call: conclude, with: { outcome: waitForReply, summary: Asked., timeout: 12h } }
      - { call: conclude, with: { outcome: finish, summary: No reply. } }
  conversation:
    - advance: 11h 59m 59s
    - step: plain
    - advance: 1s
  status: completed

- name: time-bounded - a reply ends the timeout
  input: { pattern: plain }
  mocks:
    model:
      - { call: conclude, with: { outcome: waitForReply, summary: Asked., timeout: 12h } }
      - { call: conclude, with: { outcome: waitForReply, summary: Need more. } }
  conversation:
    - advance: 1h
    - reply: One moment
    - advance: 30d
  step: plain

- name: time-bounded - the send tool's own timeout keeps the wait within one run
  input: { pattern: plain }
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: "Which?", waitMode: waitForReply, timeout: 12h } }
      - { call: conclude, with: { outcome: finish, summary: No reply. } }
  conversation:
    - expect: Which?
    - advance: 12h
  stepChat: ["Conclusion: No reply."]

- name: explicit stop - neither time nor a reply that doesn't help ends the step
  input: { pattern: plain }
  mocks:
    model:
      - { call: conclude, with: { outcome: waitForReply, summary: Need the codes. } }
      - { call: conclude, with: { outcome: waitForReply, summary: Still need them. } }
      - { call: conclude, with: { outcome: finish, summary: Have them. } }
  conversation:
    - advance: 3650d
    - reply: Looking into it
    - advance: 3650d
    - step: plain
    - reply: E41 means expired
  status: completed

- name: a model that finishes after sending doesn't wait, and closing sends nothing
  input: { pattern: plain }
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: Send your portfolio. } }
      - { call: conclude, with: { outcome: finish, summary: Sent. } }
  conversation:
    - expect: Send your portfolio.
    - reply: Here it is
    - expect: This is closed.
  properties: { answer: null }
