description: Looks an order up in the shop.
inputs:
  id: text
http:
  url: ${ORDERS_URL}/orders/{id}
