const { plan, salary, Private } = getInput();
const transcript = getConversationTranscript("Watched");
return { status: JSON.stringify([plan, salary, Private, transcript, Object.keys(tools)]), salary: "raised" };
