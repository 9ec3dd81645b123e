const say = tools.add_message_to_enduserconvo;
await say({ body: "Welcome." });
const name = await say({ body: "Name?", waitMode: "waitForReply" });
const { guests, extras } = await say({
  body: "How many?",
  waitMode: "waitForReply",
  form: {
    type: "object",
    properties: { guests: { type: "integer", multipleOf: 2 }, seat: { enum: ["in", "out"] }, extras: { type: "object" } },
    required: ["guests"],
  },
});
const day = await say({ body: "Which day?", waitMode: "waitForReply" });
await say({ body: "Booked." });
return { place: getInput().place, name, guests, extras, day };
