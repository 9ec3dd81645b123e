- name: a clear reply is answered from the help articles
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: "How can I help?" } }
      - { call: conclude, with: { outcome: waitForReply, summary: Asked., timeout: 12h } }
      - { call: update_item, with: { problem: Forgot the password. } }
      - { call: conclude, with: { outcome: finish, summary: It is clear. } }
      - { call: search_help, with: { words: [password] } }
      - { call: add_message_to_enduserconvo, with: { body: Choose Forgot password. } }
      - { call: update_item, with: { resolution: answered } }
      - { call: conclude, with: { outcome: finish, summary: Answered. } }
  conversation:
    - expect: How can I help?
    - reply: I forgot my password
    - expect: Choose Forgot password.
    - reply: Thanks
    - expect: { $contains: closed }
  properties: { resolution: answered }

- name: after 12 hours of silence it goes on, and a teammate decides on the refund
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: "Which charge?" } }
      - { call: conclude, with: { outcome: waitForReply, summary: Asked., timeout: 12h } }
      - { call: update_item, with: { problem: Charged twice; no details. } }
      - { call: conclude, with: { outcome: finish, summary: No reply. } }
      - { call: ask_user, with: { question: "May I refund the last charge?" } }
      - { call: add_message_to_enduserconvo, with: { body: We have refunded you. } }
      - { call: update_item, with: { resolution: refunded } }
      - { call: conclude, with: { outcome: finish, summary: Refunded. } }
  conversation:
    - expect: Which charge?
    - advance: 11h
    - step: clarify
    - advance: 1h
    - step: resolve
    - answer: Yes, go ahead.
    - expect: We have refunded you.
  properties: { resolution: refunded }
