# A tenancy needs documents from two parties, each on a mail thread of their own.
# With no `email` settings, mail is written to a local folder.
model: { name: claude-haiku-4-5 }

properties:
  Tenant:
    type: conversation
    channel: email
    fromDisplayName: Lettings Team
    signature: The Lettings Team
  Landlord:
    type: conversation
    channel: email
    fromDisplayName: Lettings Team
    signature: The Lettings Team
  address: text
  tenantOwes: { type: array, items: text, default: [passport, payslip] }
  landlordOwes: { type: array, items: text, default: [title deed] }

steps:
  - name: collect
    inputs: [address]
    steps:
      - name: tenant
        instructions: &collect |
          Ask your party for the documents that they still owe, and wait for a reply.
          Take each document off their list when it comes as an attachment. After three days
          of silence, remind them. Finish only when the list is empty.
        outputs: [Tenant, tenantOwes]
        finishWhen: tenantOwes.length === 0
      - name: landlord
        instructions: *collect
        outputs: [Landlord, landlordOwes]
        finishWhen: landlordOwes.length === 0
  - name: review
    instructions: Sum up what each party sent, for the colleague who checks the documents. Then finish.
    inputs: [address, Tenant, Landlord]
    outputs: []
    humanFinishes: true
