- name: steps whose runWhen is false are skipped, with no model call
  input: { pattern: none }
  stepChat: []

- name: pausing for a person doesn't evaluate the finish condition, and a teammate can go on
  input: { pattern: all_met, missing: [] }
  mocks:
    model:
      - { call: conclude, with: { outcome: pauseForPerson, summary: Please look. } }
      - { call: conclude, with: { outcome: waitForReply, summary: Waiting. } }
  conversation:
    - answer: Looks fine so far.
  step: all_met
  stepChat: ["Conclusion: Please look.", "Conclusion: Waiting."]

- name: a question goes to the step chat, and its answer starts a new run
  input: { pattern: plain }
  mocks:
    model:
      - { call: ask_user, with: { question: "May I refund?" } }
      - { call: conclude, with: { outcome: finish, summary: Refunded. } }
  conversation:
    - step: plain
    - answer: Yes.
  stepChat: ["Question: May I refund?", "Conclusion: Refunded."]

- name: a person can finish a step that has asked a question
  input: { pattern: plain }
  mocks:
    model:
      - { call: ask_user, with: { question: "May I refund?" } }
  conversation:
    - finish: plain
  status: completed

- name: a person can finish a step in the middle of its wait
  input: { pattern: plain }
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: "Which?", waitMode: waitForReply } }
  conversation:
    - expect: Which?
    - finish: plain
    - reply: That one
    - expect: This is closed.

- name: an error tells the end user only the standing message, and a teammate can try again or finish
  input: { pattern: plain }
  mocks:
    model:
      - { call: error, with: { message: The records disagree. } }
      - { call: error, with: { message: They still do. } }
  conversation:
    - expect: Sorry, something went wrong.
    - answer: Try again.
    - expect: Sorry, something went wrong.
    - step: plain
    - finish: plain
  stepChat: ["Error: agent_error: The records disagree.", "Error: agent_error: They still do."]

- name: a model that never uses a control action stops at modelCalls
  input: { pattern: plain }
  mocks:
    model: [{ say: Done. }, { say: Done. }, { call: finish }, { say: Done. }]
  conversation:
    - expect: Sorry, something went wrong.
  step: plain
  stepChat: [{ $contains: "Error: call_limit" }]

- name: a finish condition that throws is an error, and doesn't advance
  input: { pattern: all_met }
  mocks:
    model:
      - { call: conclude, with: { outcome: finish, summary: Done. } }
  conversation:
    - expect: Sorry, something went wrong.
  step: all_met
  stepChat: [{ $matches: "^Error: script_error.*holdline.yaml:20" }]

- name: a form's values are recorded, and a met condition still needs the person
  input: { pattern: reviewed }
  mocks:
    model:
      - call: add_message_to_enduserconvo
        with:
          body: Where do things stand?
          form: { type: object, properties: { Status: { type: string, enum: [Completed, Pending] } } }
      - { call: conclude, with: { outcome: waitForReply, summary: Sent the form. } }
      - { call: update_item, with: { Status: Completed } }
      - { call: conclude, with: { outcome: finish, summary: Complete. } }
  conversation:
    - expect: Where do things stand?
    - submit: { Status: Completed }
    - step: reviewed
    - finish: reviewed
  properties: { Status: Completed }
  stepChat:
    - "Conclusion: Sent the form."
    - "Conclusion: Complete.\nThe finish condition is met, but a person must finish the step."

- name: a value that doesn't fit its property is refused
  input: { pattern: reviewed, Status: Pending }
  mocks:
    model:
      - { call: update_item, with: { Status: Done } }
      - { call: conclude, with: { outcome: pauseForPerson, summary: Unsure. } }
  step: reviewed
  properties: { Status: Pending }

- name: humanFinishes records the summary and waits
  input: { pattern: signed_off }
  mocks:
    model:
      - { call: conclude, with: { outcome: finish, summary: Ready. } }
  step: signed_off
  stepChat: ["Conclusion: Ready.\nA person must finish the step."]

- name: a schedule runs the step at local time, until a run finishes it
  input: { pattern: daily }
  now: 2030-01-01T00:00:00Z
  mocks:
    model:
      - { call: conclude, with: { outcome: waitForSchedule, summary: Too early. } }
      - { call: add_message_to_enduserconvo, with: { body: A reminder. } }
      - { call: conclude, with: { outcome: waitForSchedule, summary: Reminded. } }
      - { call: conclude, with: { outcome: finish, summary: Enough. } }
  conversation:
    - advance: 7h 59m
    - advance: 1m
    - expect: A reminder.
    - advance: 23h 59m
    - step: daily
    - advance: 9d
  status: completed
