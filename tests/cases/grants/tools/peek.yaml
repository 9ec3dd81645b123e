inputs:
  Watched: conversation
  Private: conversation
  plan: { type: text, optional: true }
  salary: { type: text, optional: true }
