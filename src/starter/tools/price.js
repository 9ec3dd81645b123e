const { quantity } = getInput();
return { total: quantity * (quantity >= 10 ? 3 : 4) };
