- name: a model can't send on what it only reads, wasn't given, or has messaging off
  input: { test: model }
  mocks:
    model:
      - { call: add_message_to_watched, with: { body: No. } }
      - { call: add_message_to_private, with: { body: No. } }
      - { call: add_message_to_muted, with: { body: No. } }
      - { call: add_message_to_customer, with: { body: Yes. } }
      - { call: conclude, with: { outcome: finish, summary: Done. } }
  conversation:
    - { expect: Yes., on: Customer }

- name: it can send but not wait where messaging is send, or replies are disabled
  input: { test: model }
  mocks:
    model:
      - { call: add_message_to_notices, with: { body: No., waitMode: waitForReply } }
      - { call: add_message_to_notices, with: { action: wait } }
      - { call: add_message_to_oneway, with: { body: No., waitMode: waitForReply } }
      - { call: add_message_to_notices, with: { body: Yes. } }
      - { call: add_message_to_oneway, with: { body: Yes. } }
      - { call: conclude, with: { outcome: pauseForPerson, summary: Sent. } }
  conversation:
    - { expect: Yes., on: Notices }
    - { expect: Yes., on: OneWay }
    - { reply: This starts no run., on: OneWay }
  step: model

- name: forms and attachments need their settings
  input: { test: model }
  mocks:
    model:
      - { call: add_message_to_customer, with: { body: No., form: { type: object } } }
      - call: add_message_to_customer
        with: { body: No., attachments: [{ name: a.txt, contentType: text/plain, text: a }] }
      - { call: conclude, with: { outcome: finish, summary: Done. } }
  status: completed

- name: an update with one property that isn't an output changes nothing
  input: { test: model, plan: basic }
  mocks:
    model:
      - { call: update_item, with: { status: changed, plan: gold } }
      - { call: update_item, with: { salary: raised } }
      - { call: update_item, with: { Customer: { recipients: [other@example.test] } } }
      - { call: ":update", with: { salary: raised } }
      - { call: conclude, with: { outcome: finish, summary: Done. } }
  properties: { status: null, plan: basic, salary: null }

- name: a tool that is not in uses is not called
  input: { test: model }
  mocks:
    model:
      - { call: peek }
      - { call: conclude, with: { outcome: finish, summary: Done. } }
  calls: { peek: [] }

- name: a tool gets only a conversation that the model may send on, by value, name or reference
  input: { test: model }
  mocks:
    model:
      - { call: probe, with: { Chat: Private } }
      - { call: probe, with: { Chat: Watched } }
      - { call: probe, with: { Chat: Muted } }
      - { call: probe, with: { Chat: Customer } }
      - { call: conclude, with: { outcome: finish, summary: Done. } }
  logs: ["reads [Customer], has [add_message_to_customer]"]

- name: that holds for the tools that a tool calls, even with a handle of its own making
  input: { test: model }
  mocks:
    model:
      - { call: relay, with: { Chat: Customer } }
      - { call: conclude, with: { outcome: finish, summary: Done. } }
  logs: [invalid_input, "reads [Customer], has [add_message_to_customer]"]

- name: an AI tool gets neither its step's other conversations, nor its properties, nor its end
  input: { test: model }
  mocks:
    model:
      - { call: delegate, with: { Chat: Notices } }
      - { for: delegate, call: add_message_to_private, with: { body: No. } }
      - { for: delegate, call: add_message_to_customer, with: { body: No. } }
      - { for: delegate, call: add_message_to_chat, with: { body: No., waitMode: waitForReply } }
      - { for: delegate, call: update_item, with: { status: changed } }
      - { for: delegate, call: conclude, with: { outcome: finish, summary: No. } }
      - { for: delegate, call: add_message_to_chat, with: { body: Yes. } }
      - { for: delegate, call: return_result }
      - { for: model, call: conclude, with: { outcome: finish, summary: Done. } }
  conversation:
    - { expect: Yes., on: Notices }
  properties: { status: null }

- name: a tool step reads its inputs without sending, and fills only its outputs
  input: { test: quiet, plan: basic, salary: low }
  properties: { status: '["basic",null,null,[],[]]', salary: low }
