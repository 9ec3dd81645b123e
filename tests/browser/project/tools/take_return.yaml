description: Finds out what is being returned, and why.
inputs:
  EndUserConvo: conversation
outputs:
  order: text
  reason: text
