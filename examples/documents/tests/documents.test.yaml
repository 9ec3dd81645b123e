- name: each party is chased apart from the other, and a person has the last word
  input:
    address: 4 Mill Lane
    Tenant: { recipients: [tenant@example.com] }
    Landlord: { recipients: [landlord@example.com] }
  mocks:
    model:
      - { for: tenant, call: add_message_to_tenant, with: { subject: 4 Mill Lane, body: Please send a passport and a payslip. } }
      - { for: tenant, call: conclude, with: { outcome: waitForReply, summary: Asked., timeout: 3d } }
      - { for: tenant, call: update_item, with: { tenantOwes: [] } }
      - { for: tenant, call: conclude, with: { outcome: finish, summary: Both came. } }

      - { for: landlord, call: add_message_to_landlord, with: { subject: 4 Mill Lane, body: Please send the title deed. } }
      - { for: landlord, call: conclude, with: { outcome: waitForReply, summary: Asked., timeout: 3d } }
      - { for: landlord, call: add_message_to_landlord, with: { body: We still need the title deed. } }
      - { for: landlord, call: conclude, with: { outcome: waitForReply, summary: Reminded., timeout: 3d } }
      - { for: landlord, call: update_item, with: { landlordOwes: [] } }
      - { for: landlord, call: conclude, with: { outcome: finish, summary: The deed came. } }

      - { for: review, call: conclude, with: { outcome: finish, summary: All three are in. } }
  conversation:
    - { expect: Please send a passport and a payslip., on: Tenant }
    - { expect: Please send the title deed., on: Landlord }
    - reply: Both attached.
      on: Tenant
      attachments:
        - { name: passport.pdf, contentType: application/pdf, base64: JVBERg== }
        - { name: payslip.pdf, contentType: application/pdf, base64: JVBERg== }
    - advance: 3d
    - { expect: We still need the title deed., on: Landlord }
    - step: landlord
    - reply: Sorry, here it is.
      on: Landlord
      attachments: [{ name: deed.pdf, contentType: application/pdf, base64: JVBERg== }]
    - step: review
    - finish: review
  properties: { tenantOwes: [], landlordOwes: [] }
