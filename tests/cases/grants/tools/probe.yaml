inputs:
  Chat: conversation
  Watched: conversation
  Hidden: { reference: Private }
