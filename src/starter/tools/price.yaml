# yaml-language-server: $schema=../.holdline/types/tool.schema.json
description: Prices a number of notebooks.
inputs:
  quantity: { type: integer, minimum: 1 }
outputs:
  total: number
