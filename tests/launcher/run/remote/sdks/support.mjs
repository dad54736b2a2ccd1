// What the checks of the three SDKs share.
import assert from "node:assert/strict";
import http from "node:http";
import { setTimeout as pause } from "node:timers/promises";

export const PORT = 8080;
// Answers each request with its head. It says "listening" first.
export const WEB_SERVER = `exec python3 -c '
import socket
server = socket.create_server(("127.0.0.1", ${PORT}))
print("listening", flush=True)
while client := server.accept()[0]:
    head = client.recv(9999)
    client.sendall(b"HTTP/1.0 200 OK\\r\\nContent-Length: %d\\r\\n\\r\\n%b" % (len(head), head))
    client.close()'`;
// Prints those of the test's two hosts that the sandbox can reach.
export const REACHED = `for host in allowed.example.org other.example.com; do
    if curl -s "http://$host/" >/dev/null; then printf '%s ' "\${host%%.*}"; fi; done`;
export const ALL_BYTES = Buffer.from(Array.from({ length: 300_000 }, (_, i) => i % 256));

// Calls a method of Mock, in tests/support/mocks/cloud/mock.py.
export async function mock(...words) {
  const body = words.map((word) => `${word}\0`).join("");
  const answer = await fetch(process.env.CLOUD_CONTROL_URL, { method: "POST", body });
  const text = await answer.text();
  assert.ok(answer.ok, text);
  return text && JSON.parse(text);
}

export async function until(condition) {
  const deadline = Date.now() + 120_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `never came true: ${condition}`);
    await pause(20);
  }
}

// A GET that goes to the loopback whatever `host` says.
export function get(url, host, headers = {}) {
  const options = { host: "127.0.0.1", port: new URL(url).port, headers: { host, ...headers } };
  return new Promise((resolve, reject) => {
    http.get(options, async (answer) => {
      resolve({ status: answer.statusCode, text: (await answer.toArray()).join("") });
    }).on("error", reject);
  });
}

// Gathers what a terminal or a stream shows.
export class Screen {
  text = "";
  add = (data) => void (this.text += Buffer.from(data));
  shows = (text) => until(() => this.text.includes(text));
}

// One after another, since each builds on the last. The SDKs leave timers behind.
export async function runChecks(checks) {
  for (const [name, check] of Object.entries(checks)) {
    console.log(name);
    await check();
  }
  process.exit(0);
}
