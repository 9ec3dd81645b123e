const form = (name) => ({ type: "object", properties: { [name]: { type: "string" } } });

await tools.add_message_to_enduserconvo({ body: "Any feedback?", form: form("feedback") });
return await tools.add_message_to_enduserconvo({
  body: "Where to?",
  form: form("address"),
  waitMode: "waitForReply",
});
