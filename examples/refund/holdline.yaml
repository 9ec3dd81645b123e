secrets: [ORDERS_URL] # such as https://orders.example.com
properties:
  Customer: { type: conversation }
  Approver: { type: conversation }
