const { order, items, express } = getInput();
console.log(`refunding ${order}`);
return { order, amount: items * 20 + (express ? 5 : 0) };
