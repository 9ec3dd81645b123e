description: Works out a refund.
inputs:
  order: { type: text, description: The order's number }
  items: { type: integer, default: 1 }
  express: { type: boolean, optional: true }
