publicChat: true
properties:
  EndUserConvo:
    type: conversation
    formResponses: true
    fromDisplayName: Returns desk
    closedReply: This request is closed.
  order: text
  reason: { enum: [Damaged, Wrong size, Changed my mind] }
steps:
  - { name: intake, tool: take_return }
  - { name: approve, tool: refund, humanFinishes: true }
