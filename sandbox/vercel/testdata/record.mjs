// Prints the requests that @vercel/sandbox makes for one check. It talks only to its own loopback server.
import { createServer } from "node:http";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";

process.env.VERCEL_TELEMETRY_DISABLED = "1";
const realFetch = globalThis.fetch;
globalThis.fetch = () => Promise.reject(new Error("a request went around the fetch override"));
const { Command, Sandbox } = await import("@vercel/sandbox");

const times = { createdAt: 1, updatedAt: 1 };
const session = {
  id: "ses_1", memory: 2048, vcpus: 1, region: "iad1", timeout: 1800000, status: "running",
  requestedAt: 1, cwd: "/vercel", networkPolicy: { mode: "deny-all" }, ...times,
};
const sandbox = { name: "NAME", persistent: false, currentSessionId: "ses_1", status: "running", ...times };
const command = (exitCode) => ({
  command: { id: "cmd_1", name: "sh", args: [], cwd: "/", sessionId: "ses_1", startedAt: 1, exitCode },
});

function listTar(tar) {
  const entries = [];
  for (let at = 0; tar[at]; ) {
    const field = (from, to) => tar.toString("utf8", at + from, at + to).split("\0")[0];
    entries.push({ name: field(0, 100), mode: parseInt(field(100, 108), 8) });
    at += 512 + Math.ceil(parseInt(field(124, 136), 8) / 512) * 512;
  }
  return entries;
}

const requests = [];
const server = createServer(async (request, response) => {
  const { pathname: path, searchParams } = new URL(request.url, "http://127.0.0.1");
  const bytes = await buffer(request);
  const { authorization, "content-type": type, "x-cwd": cwd } = request.headers;
  const body = type === "application/gzip" ? listTar(gunzipSync(bytes)) : bytes.length ? JSON.parse(bytes) : undefined;
  requests.push({ method: request.method, path, query: Object.fromEntries(searchParams), authorization, type, cwd, body });

  const streams = path.endsWith("/cmd");
  const lines = streams ? [command(null), command(0)] : [{ sandbox, session, routes: [], ...command(0) }];
  response.setHeader("content-type", streams ? "application/x-ndjson" : "application/json");
  response.end(lines.map((line) => JSON.stringify(line) + "\n").join(""));
}).listen(0, "127.0.0.1");
await once(server, "listening");

function toLoopback(address, { dispatcher, ...options }) {
  const { pathname, search } = new URL(address);
  return realFetch(`http://127.0.0.1:${server.address().port}${pathname}${search}`, options);
}

const box = await Sandbox.create({
  token: "test-token", teamId: "team_1", projectId: "prj_1", fetch: toLoopback,
  name: "NAME", image: "vercel/sandbox/node:22", persistent: false, networkPolicy: "deny-all",
  timeout: 1800000, resources: { vcpus: 1 },
});
const run = (script, cwd) => box.runCommand({ cmd: "sh", args: ["-c", script], cwd, timeoutMs: 120000 });
await box.writeFiles([{ path: "/tmp/pact-parts/000000000000", content: Buffer.from("part") }]);
await run('sudo install -d -o "$(id -u)" /work /pact && cat /tmp/pact-parts/* | tar -xf - -C /', "/");
const check = await run("node --test", "/work");
await Command.prototype.wait.call(check); // as after a broken stream; a finished command would not ask
await box.stop();
await box.delete();

server.close();
server.closeAllConnections();
console.log(JSON.stringify(requests, null, 2));
