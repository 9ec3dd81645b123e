// Plain JavaScript. At each `await ask(...)` the run is stored, and a reply resumes it.
const say = (body) => tools.add_message_to_enduserconvo({ body });
const ask = (body) => tools.add_message_to_enduserconvo({ body, waitMode: "waitForReply" });

const name = await ask("Hello! What name is the table under?");

let guests = Number(await ask(`How many guests, ${name}?`));
while (!Number.isInteger(guests) || guests < 1 || guests > 12) {
  guests = Number(await ask("We seat 1 to 12 at a table. How many will you be?"));
}

const time = await ask("And at what time?");
await say(`Booked: ${guests} at ${time}, under ${name}.`);
return { name, guests, time };
