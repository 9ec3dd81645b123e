return await tools.add_message_to_enduserconvo({ body: "Quick?", waitMode: "waitForReply", timeout: 500 }) ?? "silence";
