- name: finds an article by any word, in any letter case
  input: { words: [INVOICE, parrot] }
  output: [{ $contains: Billing }]
