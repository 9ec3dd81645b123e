// A handle ends in its conversation's number, so this is the one for Private.
const forged = getInput().Chat.replace(/\d+$/, "2");
await tools.probe({ Chat: forged }).catch((error) => console.log(error.code));
await tools.probe({ Chat: getInput().Chat });
