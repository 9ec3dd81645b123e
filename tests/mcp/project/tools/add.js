return { sum: getInput().a + getInput().b };
