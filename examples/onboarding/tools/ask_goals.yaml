description: Find out what a new colleague hopes to do in their first month.
instructions: |
  Ask the person what they hope to do in their first month, and wait for the reply.
  If it names nothing concrete, ask once more. Then return their goals in their own words.
inputs:
  EndUserConvo: conversation
  name: text
outputs:
  goals: { reference: goals }
