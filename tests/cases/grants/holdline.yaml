# `test` picks the step that a test is about. The others are skipped.
properties:
  Customer: conversation
  Watched: conversation
  Private: conversation
  Muted: { type: conversation, aiMessaging: off }
  Notices: { type: conversation, aiMessaging: send }
  OneWay: { type: conversation, disableReplies: true }
  test: text
  plan: text
  salary: text
  status: text
steps:
  - name: model
    runWhen: test === "model"
    instructions: Help the customer.
    inputs: [plan, Watched]
    outputs: [Customer, Muted, Notices, OneWay, status]
    uses: [probe, relay, delegate]
  - name: quiet
    runWhen: test === "quiet"
    tool: peek
    inputs: [Watched, plan]
    outputs: [status]
