# A support desk. Run `holdline serve`, and open /chat.
model: { name: claude-haiku-4-5 }
publicChat: true
autoFinishAfter: 14d

properties:
  EndUserConvo:
    type: conversation
    writingInstructions: Write two or three plain sentences, in the customer's language.
    closedReply: This ticket is closed. Please start a new chat.
    stepErrorMessage: Sorry, something went wrong on our side. A colleague will take a look.
  problem: { type: text, description: The customer's problem in one sentence }
  resolution: { type: string, enum: [answered, refunded] }

steps:
  - name: clarify
    instructions: |
      Find out what the customer's problem is, and record it. If it isn't clear, ask, and
      wait up to 12 hours for a reply. With no reply by then, record what you know and finish.
    outputs: [EndUserConvo, problem]
    finishWhen: problem !== null
  - name: resolve
    instructions: |
      Search the help articles, and answer the customer from them. Never promise a refund
      until a teammate has agreed to it. Record the resolution, and finish.
    inputs: [problem]
    outputs: [EndUserConvo, resolution]
    uses: [search_help]
    finishWhen: resolution !== null
