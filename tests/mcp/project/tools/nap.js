console.log("this must not reach standard output");
await new Promise((wake) => setTimeout(wake, getInput().ms));
if (getInput().fails) throw new Error("bad dream");
return "rested";
