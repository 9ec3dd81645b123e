const first = await tools.add_message_to_enduserconvo({ body: "Well?", waitMode: "waitForReply" });
await new Promise((wake) => setTimeout(wake, 5));
return [first, await tools.add_message_to_enduserconvo({ action: "wait", waitMode: "waitForReply" })];
