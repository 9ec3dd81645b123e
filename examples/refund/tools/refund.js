// Talks to the customer. The nested tool, get_approval, talks to the approver.
const say = (body) => tools.add_message_to_customer({ body });
const ask = (body) => tools.add_message_to_customer({ body, waitMode: "waitForReply" });

let id;
while (!id) id = (await ask("What is your order number?")).trim();

let order;
try {
  order = await tools.find_order({ id });
} catch (error) {
  if (error.status !== 404) throw error;
  await say(`We can't find order ${id}.`);
  return { outcome: "unknown_order" };
}

const reason = await ask(`What is wrong with the ${order.item}?`);
await say("Thank you. We'll answer within three days.");

const { outcome } = await tools.get_approval({
  Approver: getInput().Approver,
  question: `Refund $${order.total} for order ${id}? The customer says: ${reason}`,
});

const news = {
  approved: `Your refund of $${order.total} is approved.`,
  declined: "Sorry, we can't refund this order.",
  timed_out: "Sorry, we have no decision yet. Please write to support@example.com.",
};
await say(news[outcome]);
return { outcome };
