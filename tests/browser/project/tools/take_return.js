const ask = (body, more) => tools.add_message_to_enduserconvo({ body, waitMode: "waitForReply", ...more });

const order = await ask("Hello! Which order would you like to return?");
console.log("looking up", order);
const properties = {
  reason: { title: "Reason", enum: ["Damaged", "Wrong size", "Changed my mind"] },
  count: { title: "How many items?", type: "integer", minimum: 1 },
};
const { reason, count } = await ask(`Thanks. What is wrong with ${order}?`, {
  form: { type: "object", properties, required: ["reason", "count"] },
});
await ask("Could you attach a photo?");
const [photo] = getConversationTranscript("EndUserConvo").at(-1).attachments;
await tools.add_message_to_enduserconvo({ body: `Got ${photo.name}. We will refund ${count} items.` });
return { order, reason };
