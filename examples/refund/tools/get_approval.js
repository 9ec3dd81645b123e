const DAY = 24 * 60 * 60 * 1000;
const send = (body, more) => tools.add_message_to_approver({ body, ...more });

// Timers are durable, and this one ends with the run.
setTimeout(() => send("A reminder: one day is left to decide."), 2 * DAY);
const deadline = Date.now() + 3 * DAY;

let question = getInput().question;
while (Date.now() < deadline) {
  const reply = await send(`${question} (yes or no)`, { waitMode: "waitForReply", timeout: deadline - Date.now() });
  const answer = reply?.trim().toLowerCase();
  if (answer === "yes") return { outcome: "approved" };
  if (answer === "no") return { outcome: "declined" };
  question = "Do you approve?";
}

await send("Time is up, so this request is withdrawn.");
return { outcome: "timed_out" };
