return await tools.add_message_to_enduserconvo({ body: "Is that right?", waitMode: "waitForReply" });
