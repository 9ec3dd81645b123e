description: Add two numbers.
inputs: { a: number, b: number }
outputs: { sum: number }
