- name: refunds twenty for each item
  input: { order: A-17, items: 2 }
  output: { order: A-17, amount: 40 }

# This one is wrong on purpose, for the Tests tab to show.
- name: refunds express delivery too
  input: { order: A-17, express: true }
  output: { order: A-17, amount: 30 }
