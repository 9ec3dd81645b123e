- name: with no work item it still runs, and has no send tool
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: "Name?", waitMode: waitForReply } }
      - { call: return_result, with: { name: unknown } }
  output: { name: unknown }

- name: a tool's failure goes back to the model
  mocks:
    tidy: { throws: It broke. }
    model:
      - { call: tidy, with: { text: Ada } }
      - { call: return_result, with: { name: Ada } }
  output: { name: Ada }

- name: an empty reply fails the run
  mocks:
    model: [{ say: "" }]
  error: { code: model_error, message: { $contains: empty } }
