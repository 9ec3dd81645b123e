// Not a peer: what the driver, the network and the disk cost with no engine at all. The server, which
// is floor.rs, only syncs and echoes each request, so the conversation is kept here.
import fs from "node:fs";
import path from "node:path";
import { jsonClient } from "../lib/http.mjs";
import { HOST, ProcessGroup, freePorts } from "../lib/processes.mjs";
import { questionText } from "../lib/workload.mjs";

export default async function create({ workDir }) {
  const dataDir = path.join(workDir, "data");
  const [port] = await freePorts(1);
  const processes = new ProcessGroup(workDir);
  const server = jsonClient(port);
  fs.mkdirSync(dataDir);

  const nextStep = (count, answers) =>
    answers.length < count ? { question: questionText(answers.length), count, answers } : { answers };

  return {
    about: { version: "no engine", durability: "each request is synced, and later overwritten" },
    dataDir,
    pids: () => processes.pids(),

    async launch() {
      processes.spawn("floor", process.env.FLOOR_BIN, [`${HOST}:${port}`, path.join(dataDir, "log")]);
      await processes.waitForPort(port);
    },

    async stop(options) {
      server.close();
      await processes.stop(options);
    },

    start: ({ id, count }) => server.post("/", { id, count }).then((echo) => nextStep(echo.count, [])),
    async reply({ id, text, previous: { question, count, answers } }) {
      const echo = await server.post("/", { id, text });
      answers.push({ question, reply: echo.text });
      return nextStep(count, answers);
    },
  };
}
