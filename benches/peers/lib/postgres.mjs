// A private PostgreSQL with its default settings, among a peer's processes.
import fs from "node:fs";
import path from "node:path";
import { HOST, freePorts } from "./processes.mjs";

const NOBODY = { uid: 65534, gid: 65534 };

/** Creating the cluster is part of installing PostgreSQL, so it stays out of the start-up time. */
export async function installPostgres(processes, dataDir) {
  const [port] = await freePorts(1);
  const user = process.getuid() === 0 ? NOBODY : undefined; // PostgreSQL does not run as root
  fs.mkdirSync(dataDir, { mode: 0o700 });
  if (user) fs.chownSync(dataDir, user.uid, user.gid);
  const options = ["-D", dataDir, "-U", "bench", "-A", "trust", "-E", "UTF8", "--no-locale"];
  await processes.run("initdb", "initdb", options, { user });

  return {
    url: `postgresql://bench@${HOST}:${port}/postgres?sslmode=disable`,
    async launch() {
      processes.spawn("postgres", "postgres", ["-D", dataDir, "-h", HOST, "-p", port, "-k", ""], {
        user,
        stopSignal: "SIGINT", // fast shutdown, with a checkpoint
        crashSignal: "SIGQUIT", // immediate shutdown: the next start runs crash recovery
      });
      await processes.waitFor("PostgreSQL", async () => {
        const status = fs.readFileSync(path.join(dataDir, "postmaster.pid"), "utf8").split("\n")[7];
        if (!status?.startsWith("ready")) throw new Error(`its status is ${status}`);
      });
    },
  };
}
