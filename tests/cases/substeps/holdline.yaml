imports:
  - { from: ../interviews, tools: [interview] }
properties:
  Buyer: conversation
  Seller: conversation
  name: text
  agreed: boolean
steps:
  - name: parties
    outputs: [Seller, agreed]
    finishWhen: agreed
    steps:
      - name: buyer
        instructions: Interview the buyer.
        outputs: [Buyer, name]
        uses: [interview]
      - name: seller
        instructions: Get the seller to agree.
      - name: never
        runWhen: "false"
        instructions: Do nothing.
