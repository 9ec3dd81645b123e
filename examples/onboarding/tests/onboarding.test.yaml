- name: the answers of both steps end up in the properties
  mocks:
    model:
      - { call: add_message_to_enduserconvo, with: { body: "Any goals, Ada?", waitMode: waitForReply } }
      - { call: add_message_to_enduserconvo, with: { body: "Such as?", waitMode: waitForReply } }
      - { call: return_result, with: { goals: Ship one fix } }
  conversation:
    - expect: Welcome! What should we call you?
    - reply: Ada
    - expect: { $contains: "laptop would you like, Ada" }
    - reply: A fast one
    - expect: Please answer Mac, Linux or Windows.
    - reply: Linux
    - step: goals
    - expect: Any goals, Ada?
    - reply: A few
    - expect: Such as?
    - advance: 3d
    - reply: Ship one fix
  properties: { name: Ada, laptop: linux, goals: Ship one fix }
