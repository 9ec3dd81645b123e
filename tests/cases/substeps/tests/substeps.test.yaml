- name: substeps run side by side, and an imported AI tool holds its caller's conversation
  mocks:
    model:
      - { for: buyer, call: interview }
      - { for: interview, call: add_message_to_enduserconvo, with: { body: "Name?", waitMode: waitForReply } }
      - { for: interview, call: tidy, with: { text: Ada } }
      - { for: interview, call: return_result, with: { name: Ada } }
      - { for: buyer, call: update_item, with: { name: Ada } }
      - { for: buyer, call: conclude, with: { outcome: finish, summary: Have the name. } }

      - { for: seller, call: add_message_to_buyer, with: { body: This is refused. } }
      - { for: seller, call: add_message_to_seller, with: { body: "Agreed?" } }
      - { for: seller, call: conclude, with: { outcome: waitForReply, summary: Asked. } }
      - { for: seller, call: update_item, with: { agreed: true } }
      - { for: seller, call: conclude, with: { outcome: finish, summary: Agreed. } }
  conversation:
    - { expect: Name?, on: Buyer }
    - { expect: Agreed?, on: Seller }
    - { reply: "Yes", on: Seller }
    - step: buyer
    - { reply: Ada, on: Buyer }
  properties: { name: Ada, agreed: true }
  calls: { tidy: [{ text: Ada }] }

- name: one substep's error leaves the other alone, and the parent's condition comes last
  mocks:
    model:
      - { for: buyer, call: error, with: { message: No buyer. } }
      - { for: seller, call: conclude, with: { outcome: finish, summary: Declined. } }
  conversation:
    - finish: buyer
  step: parties
  stepChat: { $contains: "Conclusion: The finish condition is not met, so the step stays open." }

- name: finishing the parent ends its substeps and their timers
  mocks:
    model:
      - { call: conclude, with: { outcome: waitForReply, summary: Asked., timeout: 1h } }
      - { call: conclude, with: { outcome: waitForReply, summary: Asked., timeout: 1h } }
  conversation:
    - finish: parties
    - advance: 2h
  status: completed
