inputs:
  EndUserConvo: conversation
uses: [interview]
