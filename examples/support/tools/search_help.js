const articles = [
  "To reset a password, choose Forgot password on the sign-in page. The link lasts an hour.",
  "Invoices are under Settings, then Billing.",
  "A double charge is refunded within five working days, once we have confirmed it.",
];
const words = getInput().words.map((word) => word.toLowerCase());
return articles.filter((article) => words.some((word) => article.toLowerCase().includes(word)));
