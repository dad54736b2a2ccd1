import assert from "node:assert/strict";
import { ALL_TRAFFIC, AuthenticationError, Sandbox } from "e2b";
import {
  ALL_BYTES, PORT, REACHED, Screen, WEB_SERVER, get, mock, runChecks, until,
} from "./support.mjs";

process.env.E2B_HTTP_VERSION = "1.1";
let sandbox;
const output = async (command) => (await sandbox.commands.run(command)).stdout;
const listed = (query) => Sandbox.list({ query }).nextItems();

await runChecks({
  async "a wrong key, template, time to live or policy is refused"() {
    await assert.rejects(Sandbox.create({ apiKey: `e2b_${"1".repeat(40)}` }), AuthenticationError);
    await assert.rejects(Sandbox.create("missing"), /template 'missing' not found/);
    await assert.rejects(Sandbox.create({ timeoutMs: 7_200_000 }), /greater than 1 hours/);
    await assert.rejects(Sandbox.create({ network: { allowOut: ["a.org"] } }), /ALL_TRAFFIC/);
  },

  async "by default a sandbox is open both ways, and is destroyed after five minutes"() {
    sandbox = await Sandbox.create();
    assert.equal(await output(REACHED), "allowed other ");
    assert.equal((await mock("sandbox")).public, true);
    await mock("pass_time", 300);
    assert.equal(await sandbox.isRunning(), false);
    await assert.rejects(sandbox.setTimeout(60_000), /not found/i);
  },

  async "creation waits out a rate limit, and the sandbox is found by its metadata"() {
    await mock("add_fault", "429:0", "POST /v2/sandboxes");
    sandbox = await Sandbox.create("base", {
      timeoutMs: 600_000,
      metadata: { name: "a b&c=d" },
      envs: { COLOUR: "red" },
      network: {
        allowPublicTraffic: false, maskRequestHost: "localhost:${PORT}",
        allowOut: ["*.example.org"], denyOut: [ALL_TRAFFIC],
      },
    });
    const found = await listed({ metadata: { name: "a b&c=d" } });
    assert.deepEqual(found.map((each) => each.sandboxId), [sandbox.sandboxId]);
    assert.deepEqual(await listed({ metadata: { name: "other" } }), []);
  },

  async "the policy holds, and changes live"() {
    assert.equal(await output(REACHED), "allowed ");
    await sandbox.updateNetwork({ allowInternetAccess: false });
    assert.equal(await output(REACHED), "");
    await sandbox.updateNetwork({});
    assert.equal(await output(REACHED), "allowed other ");
  },

  async "a command has two outputs, a status, and input with an end"() {
    assert.equal(await output("echo $COLOUR $USER $PWD"), "red user /home/user\n");
    await assert.rejects(sandbox.commands.run("echo out; echo err >&2; exit 3"),
      { exitCode: 3, stdout: "out\n", stderr: "err\n" });
    const copy = await sandbox.commands.run("cat >bytes", { background: true, stdin: true });
    await sandbox.commands.sendStdin(copy.pid, ALL_BYTES);
    await sandbox.commands.closeStdin(copy.pid);
    await copy.wait();
    assert.ok(ALL_BYTES.equals(await sandbox.files.read("bytes", { format: "bytes" })));
    await sandbox.files.write("/tmp/new/file", "text");
    assert.equal(await output("cat /tmp/new/file"), "text");
  },

  async "envd refuses a wrong token, method or content type"() {
    const status = async (method, changes) => {
      const headers = {
        "E2b-Sandbox-Id": sandbox.sandboxId, "E2b-Sandbox-Port": "49983",
        "X-Access-Token": sandbox.envdAccessToken, "Content-Type": "application/json", ...changes,
      };
      const url = `${process.env.E2B_SANDBOX_URL}/process.Process/List`;
      return (await fetch(url, { method, headers, body: "{}" })).status;
    };
    assert.equal(await status("POST"), 200);
    assert.equal(await status("POST", { "X-Access-Token": "wrong" }), 401);
    assert.equal(await status("PUT"), 405);
    assert.equal(await status("POST", { "Content-Type": "text/plain" }), 415);
  },

  async "a stream ends when its pipes close, and a time limit kills the process"() {
    assert.equal(await output("(while [ -e /proc/$$/fd/1 ]; do :; done; echo late) &"), "late\n");
    const limited = await sandbox.commands.run("exec sleep 999",
      { background: true, timeoutMs: 1000 });
    await assert.rejects(limited.wait());
    await until(async () => (await sandbox.commands.list()).length === 0);
  },

  async "a process outlives its stream"() {
    const first = await sandbox.commands.run("read line; echo $line",
      { background: true, stdin: true, timeoutMs: 0 });
    assert.equal(await mock("drop_streams"), 1);
    await assert.rejects(first.wait());
    const second = await sandbox.commands.connect(first.pid);
    await sandbox.commands.sendStdin(first.pid, "again\n");
    assert.equal((await second.wait()).stdout, "again\n");
    assert.equal(await sandbox.commands.kill(first.pid), false);
  },

  async "a terminal has a size, which changes"() {
    const screen = new Screen();
    const terminal = await sandbox.pty.create({ cols: 91, rows: 17, onData: screen.add });
    await sandbox.pty.sendInput(terminal.pid, Buffer.from("stty size\n"));
    await screen.shows("17 91");
    await sandbox.pty.resize(terminal.pid, { cols: 50, rows: 20 });
    await sandbox.pty.sendInput(terminal.pid, Buffer.from("stty size\n"));
    await screen.shows("20 50");
    assert.equal(await sandbox.pty.kill(terminal.pid), true);
    await assert.rejects(terminal.wait(), { exitCode: -1 });
  },

  async "a port needs the traffic token on each request, also after a pause"() {
    const screen = new Screen();
    const server = await sandbox.commands.run(WEB_SERVER,
      { background: true, timeoutMs: 0, onStdout: screen.add });
    await screen.shows("listening");
    await server.disconnect();
    const ask = (headers) => get(process.env.E2B_SANDBOX_URL, sandbox.getHost(PORT), headers);
    const status = async (headers) => (await ask(headers)).status;
    const token = { "e2b-traffic-access-token": sandbox.trafficAccessToken };
    assert.deepEqual([await status(token), await status({})], [200, 403]);
    assert.match((await ask(token)).text, /^host: localhost:8080/m);

    await sandbox.pause();
    await mock("pass_time", 86_400);
    assert.equal(await status(token), 502);
    assert.equal((await listed({ state: ["paused"] })).length, 1);
    sandbox = await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 600_000 });
    assert.equal(await status(token), 200);
  },

  async "the time to live grows, but not past an hour from the start"() {
    await sandbox.setTimeout(7_200_000);
    const info = await sandbox.getInfo();
    assert.equal(info.endAt - info.startedAt, 3_600_000);
  },

  async "a sandbox is deleted once"() {
    assert.equal(await Sandbox.kill(sandbox.sandboxId), true);
    assert.equal(await Sandbox.kill(sandbox.sandboxId), false);
  },
});
