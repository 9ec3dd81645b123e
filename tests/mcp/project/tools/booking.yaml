description: Book a table.
inputs:
  EndUserConvo: conversation
  place: text
outputs:
  place: text
  name: text
  guests: integer
  extras: json
  day: text
