// Each `await ask(...)` stores the run. A reply resumes it, minutes or days later.
const say = (body) => tools.add_message_to_enduserconvo({ body });
const ask = (body) => tools.add_message_to_enduserconvo({ body, waitMode: "waitForReply", timeout: "3d" });

let question = "How many notebooks would you like?";
for (;;) {
  const reply = await ask(question);
  if (reply === null) return { quantity: 0, total: 0 };

  const quantity = Number(reply);
  if (Number.isInteger(quantity) && quantity > 0) {
    const { total } = await tools.price({ quantity });
    await say(`That comes to $${total}. Thank you!`);
    return { quantity, total };
  }
  question = "Please give a number, such as 3.";
}
