inputs:
  Chat: conversation
uses: [probe]
