- name: books a table, however long the guest takes
  conversation:
    - expect: { $contains: What name }
    - reply: Garden Club
    - expect: How many guests, Garden Club?
    - reply: "40"
    - expect: { $contains: 1 to 12 }
    - advance: 2d
    - reply: "8"
    - expect: And at what time?
    - reply: 7pm
    - expect: "Booked: 8 at 7pm, under Garden Club."
  output: { name: Garden Club, guests: 8, time: 7pm }
