description: Find the help articles that mention any of some English words.
inputs:
  words: { type: array, items: text }
