const { name } = await tools.interview({ EndUserConvo: getInput().EndUserConvo });
return `Hello, ${name}`;
