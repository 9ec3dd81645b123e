# yaml-language-server: $schema=.holdline/types/holdline.schema.json
properties:
  EndUserConvo: conversation
