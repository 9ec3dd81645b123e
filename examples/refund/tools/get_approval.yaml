description: Asks for a yes or no, reminds after two days, and gives up after three.
inputs:
  Approver: conversation
  question: text
outputs:
  outcome: { enum: [approved, declined, timed_out] }
