properties:
  EndUserConvo: { type: conversation, formResponses: true }
