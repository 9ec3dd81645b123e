const ask = async (body) => (await tools.add_message_to_enduserconvo({ body, waitMode: "waitForReply" })).trim();

const name = await ask("Welcome! What should we call you?");
let laptop = await ask(`Which laptop would you like, ${name}: Mac, Linux or Windows?`);
while (!/^(mac|linux|windows)$/i.test(laptop)) {
  laptop = await ask("Please answer Mac, Linux or Windows.");
}
return { name, laptop: laptop.toLowerCase() };
