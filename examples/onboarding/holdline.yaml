# A new colleague answers fixed questions from a script, and then open ones from a model.
model: { name: claude-haiku-4-5 }

properties:
  EndUserConvo:
    type: conversation
    writingInstructions: Be warm and brief. Ask one thing at a time.
  name: text
  laptop: { type: string, enum: [mac, linux, windows] }
  goals: { type: text, description: What they hope to do in their first month }

steps:
  - name: basics
    tool: ask_basics
  - name: goals
    tool: ask_goals
