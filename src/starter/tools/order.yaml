# yaml-language-server: $schema=../.holdline/types/tool.schema.json
description: Takes an order for notebooks.
inputs:
  EndUserConvo: conversation
outputs:
  quantity: integer
  total: number
uses: [price]
