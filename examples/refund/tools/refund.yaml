description: Takes a customer's refund request to an approver.
inputs:
  Customer: conversation
  Approver: conversation
outputs:
  outcome: { enum: [approved, declined, timed_out, unknown_order] }
uses: [find_order, get_approval]
