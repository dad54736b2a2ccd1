import assert from "node:assert/strict";
import { Daytona } from "@daytona/sdk";
import {
  ALL_BYTES, PORT, REACHED, Screen, WEB_SERVER, get, mock, runChecks, until,
} from "./support.mjs";

// Otherwise it follows the states of sandboxes through socket.io.
process.env.DAYTONA_USE_DEPRECATED_POLLING = "true";
const daytona = new Daytona();
let sandbox;
const output = async (command) => (await sandbox.process.executeCommand(command)).result;
const listed = (labels) => Array.fromAsync(daytona.list({ labels }));

await runChecks({
  async "a wrong key, snapshot or policy is refused"() {
    await assert.rejects(new Daytona({ apiKey: "wrong" }).create(), { statusCode: 401 });
    await assert.rejects(daytona.create({ snapshot: "missing" }), /Snapshot missing not found/);
    await assert.rejects(daytona.create({ networkAllowList: "192.0.2.1" }), /Invalid network/);
    const both = { networkAllowList: "192.0.2.1/32", domainAllowList: "a.org" };
    await assert.rejects(daytona.create(both), /mutually exclusive/);
  },

  async "a name is taken once, and it and the labels find the sandbox"() {
    sandbox = await daytona.create({
      name: "gym-1", labels: { owner: "gym" }, envVars: { COLOUR: "red" }, target: "eu",
      domainAllowList: "*.example.org",
    });
    await assert.rejects(daytona.create({ name: "gym-1" }), { statusCode: 409 });
    assert.equal((await daytona.get("gym-1")).id, sandbox.id);
    assert.deepEqual((await listed({ owner: "gym" })).map((each) => each.id), [sandbox.id]);
    assert.deepEqual(await listed({ owner: "other" }), []);
  },

  async "the policy holds, and changes live"() {
    assert.equal(await output(REACHED), "allowed ");
    await sandbox.updateNetworkSettings({ networkBlockAll: true, domainAllowList: "" });
    assert.equal(await output(REACHED), "");
    await sandbox.updateNetworkSettings({ networkAllowList: "203.0.113.2/32" });
    assert.equal(await output(REACHED), "other ");
    await sandbox.updateNetworkSettings({ networkBlockAll: false });
    assert.equal(await output(REACHED), "allowed other ");
  },

  async "a command has one output, a status and a time limit, and files go both ways"() {
    const ended = await sandbox.process.executeCommand("echo $COLOUR; pwd >&2; exit 3", "/tmp");
    assert.deepEqual([ended.exitCode, ended.result], [3, "red\n/tmp\n"]);
    await assert.rejects(sandbox.process.executeCommand("sleep 999", undefined, undefined, 1),
      { statusCode: 408 });
    await sandbox.fs.uploadFile(ALL_BYTES, "new/bytes");
    await sandbox.fs.apiClient.uploadFile("new/copy", new Blob([ALL_BYTES]));
    assert.equal(await output("cmp new/bytes new/copy"), "");
    const copy = await sandbox.fs.apiClient.downloadFile("new/copy",
      { responseType: "arraybuffer" });
    assert.ok(ALL_BYTES.equals(copy.data));
  },

  async "a session's log has whole lines without NUL, and repeats the input"() {
    await sandbox.process.createSession("s");
    const { cmdId } = await sandbox.process.executeSessionCommand("s",
      { command: "read x; printf 'a\\0%s' $x; echo err >&2; exit 2", runAsync: true });
    await sandbox.process.sendSessionCommandInput("s", cmdId, "b");
    const [out, err] = [new Screen(), new Screen()];
    await sandbox.process.getSessionCommandLogs("s", cmdId, out.add, err.add);
    assert.deepEqual([out.text, err.text], ["b\nab\n", "err\n"]);
    assert.equal((await sandbox.process.getSessionCommandLogs("s", cmdId)).stderr, "err\n");
    assert.equal((await sandbox.process.getSessionCommand("s", cmdId)).exitCode, 2);
    await sandbox.process.deleteSession("s");
  },

  async "a terminal is a login shell with a size, and outlives its client without a scrollback"() {
    const [screen, again] = [new Screen(), new Screen()];
    const first = await sandbox.process.createPty(
      { id: "t", rows: 17, cols: 91, envs: { A: "b" }, onData: screen.add });
    await first.sendInput("shopt -q login_shell && echo $A $(stty size)\n");
    await screen.shows("b 17 91");
    assert.equal(await mock("drop_streams"), 1);
    const second = await sandbox.process.connectPty("t", { onData: again.add });
    await second.resize(50, 20);
    await second.sendInput("stty size; exit 4\n");
    assert.equal((await second.wait()).exitCode, 4);
    assert.match(again.text, /20 50/);
    assert.doesNotMatch(again.text, /17 91/);
    await assert.rejects(sandbox.process.connectPty("t", { onData() {} }), /not found/);
  },

  async "a terminal can be made in two steps, and killed"() {
    await sandbox.process.apiClient.createPtySession({ id: "u", lazyStart: true });
    const screen = new Screen();
    const terminal = await sandbox.process.connectPty("u", { onData: screen.add });
    await screen.shows("$");
    assert.equal((await sandbox.process.getPtySessionInfo("u")).active, true);
    await terminal.kill();
    assert.equal((await terminal.wait()).exitCode, 137);
    assert.deepEqual(await sandbox.process.listPtySessions(), []);
  },

  async "a port needs the token, and a browser gets a warning first"() {
    await output(`(${WEB_SERVER}) >log 2>&1 &`);
    await until(async () => (await output("cat log")) === "listening\n");
    const { url, token } = await sandbox.getPreviewLink(PORT);
    const ask = (headers) => get(url, new URL(url).host, headers);
    const answer = await ask({ "x-daytona-preview-token": token });
    assert.match(answer.text, /^GET \//);
    assert.ok(!answer.text.includes(token));
    assert.equal((await ask({})).status, 307);
    const browser = { "x-daytona-preview-token": token, "user-agent": "Mozilla/5.0" };
    assert.match((await ask(browser)).text, /Warning/);
  },

  async "a running process is no activity, and a stopped sandbox stays with its files"() {
    await mock("pass_time", 14 * 60);
    await sandbox.refreshActivity();
    await mock("pass_time", 14 * 60);
    assert.equal((await mock("sandbox")).state, "started");
    await mock("pass_time", 86_400);
    await assert.rejects(output("true"), /Is the Sandbox started/);
    await sandbox.start();
    assert.equal(await output("ls new; pgrep -fc 'create_serve[r]'"), "bytes\ncopy\n0\n");
    await sandbox.stop();
    await sandbox.delete();
    await assert.rejects(daytona.get("gym-1"), { statusCode: 404 });
  },

  async "a time to live counts from when it was last set"() {
    sandbox = await daytona.create({ ttlMinutes: 30, autoStopInterval: 0 });
    await mock("pass_time", 20 * 60);
    await sandbox.setTtl(30);
    await mock("pass_time", 20 * 60);
    assert.equal(await output(REACHED), "allowed other ");
    await mock("pass_time", 10 * 60);
    assert.deepEqual(await listed(), []);
  },

  async "a low tier refuses a policy, and a sandbox can be deleted when it stops"() {
    await mock("refuse_policies");
    await assert.rejects(daytona.create({ networkBlockAll: true }), /cannot be overridden/);
    sandbox = await daytona.create();
    await assert.rejects(sandbox.updateNetworkSettings({ networkBlockAll: true }), /overridden/);
    await sandbox.setAutostopInterval(30);
    await sandbox.setAutoDeleteInterval(0);
    await mock("pass_time", 30 * 60);
    assert.deepEqual(await listed(), []);
  },
});
