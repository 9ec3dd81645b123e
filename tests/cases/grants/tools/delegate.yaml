instructions: Help.
inputs:
  Chat: conversation
  Private: conversation
