return getInput().text.trim();
