const readable = ["Customer", "Watched", "Private", "Muted"].filter((name) => {
  try {
    return getConversationTranscript(name);
  } catch {
    return false;
  }
});
console.log(`reads [${readable}], has [${Object.keys(tools)}]`);
