description: Ask a new colleague for their name and choice of laptop.
inputs:
  EndUserConvo: conversation
outputs:
  name: { reference: name }
  laptop: { reference: laptop }
