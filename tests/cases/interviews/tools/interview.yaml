instructions: Ask for the person's name, tidy it, and return it.
inputs:
  EndUserConvo: conversation
outputs:
  name: text
uses: [tidy, confirm]
