import assert from "node:assert/strict";
import { once } from "node:events";
import { SpritesClient } from "@fly/sprites";
import {
  ALL_BYTES, PORT, REACHED, Screen, WEB_SERVER, mock, runChecks, until,
} from "./support.mjs";

const options = { baseURL: process.env.SPRITES_API_URL };
const client = new SpritesClient(process.env.SPRITES_TOKEN, options);
let sprite;
const run = (command, settings) => sprite.execFile("/bin/sh", ["-c", command], settings);
const output = async (command) => (await run(command)).stdout;

async function watch(command) {
  const screen = new Screen();
  command.stdout.on("data", screen.add);
  await once(command, "spawn");
  command.on("error", () => {});
  return [command, screen];
}

const start = (command, settings) => watch(sprite.spawn("/bin/sh", ["-c", command], settings));

await runChecks({
  async "a wrong token or runtime is refused, and a rate limit says how long to wait"() {
    const stranger = new SpritesClient("wrong", options);
    await assert.rejects(stranger.createSprite("a"), { statusCode: 401 });
    await assert.rejects(client.createSprite("a", { runtime: "missing" }), { statusCode: 400 });
    await mock("add_fault", "429:7", "POST");
    await assert.rejects(client.createSprite("a"), { statusCode: 429, retryAfterSeconds: 7 });
  },

  async "a name is taken once, and finds its sprite"() {
    sprite = await client.createSprite("gym-1", { urlSettings: { auth: "sprite" }, labels: ["x"] });
    await assert.rejects(client.createSprite("gym-1"), /already exists/);
    assert.equal((await client.getSprite("gym-1")).id, sprite.id);
    assert.deepEqual((await client.listAllSprites("gym-")).map((each) => each.name), ["gym-1"]);
    assert.deepEqual(await client.listAllSprites("other"), []);
  },

  async "the most specific rule wins, and no rules are no limit"() {
    const denyAll = { domain: "*", action: "deny" };
    const rules = [denyAll, { domain: "*.example.org", action: "allow" }];
    assert.equal(await output(REACHED), "allowed other ");
    await sprite.updateNetworkPolicy({ rules });
    assert.deepEqual(await sprite.getNetworkPolicy(), { rules });
    assert.equal(await output(REACHED), "allowed ");
    await sprite.updateNetworkPolicy({ rules: [denyAll] });
    assert.equal(await output(REACHED), "");
    await sprite.updateNetworkPolicy({ rules: [] });
    assert.equal(await output(REACHED), "allowed other ");
    await assert.rejects(sprite.updateNetworkPolicy({ rules: [{ domain: "a" }] }), /Invalid/);
  },

  async "a command has two outputs, a status, and input with an end"() {
    assert.equal(await output("echo $USER $PWD"), "sprite /home/sprite\n");
    assert.equal((await run("echo $A,$HOME,$PWD", { env: { A: "b" }, cwd: "/tmp" })).stdout,
      "b,,/tmp\n");
    await assert.rejects(run("echo out; echo err >&2; exit 3"),
      { exitCode: 3, stdout: "out\n", stderr: "err\n" });
    const [copy] = await start("cat >bytes");
    copy.stdin.end(ALL_BYTES);
    assert.equal(await copy.wait(), 0);
    assert.ok(ALL_BYTES.equals((await run("cat bytes", { encoding: "buffer" })).stdout));
  },

  async "without a client, a command lives for ten seconds unless it asked for more"() {
    await start("exec sleep 998");
    await start("exec sleep 999", { maxRunAfterDisconnect: "1h" });
    assert.equal(await mock("drop_streams"), 2);
    await until(async () => !(await sprite.listSessions()).some((each) => each.isActive));
    await mock("pass_time", 11);
    await until(async () => (await sprite.listSessions()).length === 1);
    const [session] = await sprite.listSessions();
    assert.match(session.command, /999/);
    const events = await Array.fromAsync(await sprite.killSession(session.id, "SIGKILL"));
    assert.equal(events.at(-1).exitCode, 137);
  },

  async "a terminal has a size, and shows its scrollback again to the next client"() {
    const [first, screen] = await start("sh", { tty: true, rows: 17, cols: 91 });
    first.stdin.write("stty size\n");
    await screen.shows("17 91");
    await mock("drop_streams");
    const [session] = await sprite.listSessions();
    const [second, again] = await watch(sprite.attachSession(session.id));
    await again.shows("17 91");
    const messages = [];
    second.on("message", (message) => messages.push(message));
    second.resize(50, 20);
    second.stdin.write("stty size; exit 4\n");
    await again.shows("20 50");
    await second.wait();
    assert.deepEqual(messages, [{ type: "exit", exit_code: 4 }]);
  },

  async "the proxy leads to a port"() {
    const [server, screen] = await start(WEB_SERVER);
    await screen.shows("listening");
    const proxy = await sprite.proxyPort(PORT, PORT);
    assert.match(await (await fetch(`http://localhost:${PORT}/path`)).text(), /^GET \/path/);
    proxy.close();
    server.kill();
    assert.equal(await server.wait(), 143);
  },

  async "an idle sprite loses its processes, but neither its files nor its life"() {
    const pid = await output("sleep 999 >/dev/null 2>&1 & printf $!");
    await until(async () => {
      await mock("pass_time", 86_400);
      return (await client.getSprite("gym-1")).status === "cold";
    });
    await until(async () => (await output(`[ -e /proc/${pid} ] || ls`)) === "bytes\n");
  },

  async "a sprite is deleted once"() {
    await sprite.delete();
    await assert.rejects(sprite.delete(), { statusCode: 404 });
  },
});
