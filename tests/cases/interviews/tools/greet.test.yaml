- name: code calls an AI tool, which calls code, and each wait resumes its own
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: "Name?", waitMode: waitForReply } }
      - { call: tidy, with: { text: " Ada " } }
      - { call: confirm }
      - { call: return_result, with: { name: Ada } }
  conversation:
    - expect: Name?
    - reply: " Ada "
    - expect: Is that right?
    - reply: "yes"
  calls: { tidy: [{ text: " Ada " }] }
  output: Hello, Ada

- name: an AI tool's error rejects its caller
  mocks:
    model:
      - { call: error, with: { message: They won't say. } }
  conversation: []
  error: { code: agent_error, message: They won't say. }

- name: an AI tool can be mocked as any other
  mocks:
    interview: { returns: { name: Bo } }
  output: Hello, Bo
