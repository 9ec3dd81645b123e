# `pattern` picks the step that a test is about. The others are skipped.
properties:
  EndUserConvo:
    type: conversation
    formResponses: true
    fileAttachments: true
    closedReply: This is closed.
    stepErrorMessage: Sorry, something went wrong.
  pattern: text
  missing: { type: array, items: text }
  answer: text
  Status: { type: string, enum: [Completed, Pending, Cancelled] }
timeZone: Europe/Berlin
limits: { modelCalls: 4 }
steps:
  - name: all_met
    runWhen: pattern === "all_met"
    instructions: Get a passport and a payslip. Stay open while either is missing.
    outputs: [EndUserConvo, missing]
    finishWhen: missing.length === 0
  - name: plain
    runWhen: pattern === "plain"
    instructions: Ask for what is needed, and record the answer.
    outputs: [EndUserConvo, answer]
  - name: reviewed
    runWhen: pattern === "reviewed"
    instructions: Find out the status.
    outputs: [EndUserConvo, Status]
    finishWhen: Status === "Completed" || Status === "Cancelled"
    humanFinishes: true
  - name: signed_off
    runWhen: pattern === "signed_off"
    instructions: Prepare the case.
    humanFinishes: true
  - name: daily
    runWhen: pattern === "daily"
    instructions: Send a reminder each morning.
    schedule: "0 9 * * *"
