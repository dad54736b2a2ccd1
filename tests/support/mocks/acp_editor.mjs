// An editor made of the protocol's own SDK: acp_editor.mjs DIR CONVERSATION PROMPT COMMAND [ARG...]
//
// Starts COMMAND as its agent, lists the conversations, loads that one (or with "new" starts one in
// DIR), sends the prompt and allows all that it is asked. Like a real editor it writes the files
// that the agent tells it to. Prints what happened, as JSON. ACP_SDK is where npm has put the SDK.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { Readable, Writable } from 'node:stream'

const require = createRequire(`${process.env.ACP_SDK}/`)
const acp = await import(require.resolve('@agentclientprotocol/sdk'))
const [cwd, conversation, text, command, ...args] = process.argv.slice(2)

const seen = { asked: [], written: [], chat: '' }
const editor = acp
  .client({ name: 'test' })
  .onRequest('session/request_permission', ({ params }) => {
    seen.asked.push(params.toolCall)
    const { optionId } = params.options.find(({ kind }) => kind === 'allow_once')
    return { outcome: { outcome: 'selected', optionId } }
  })
  .onRequest('fs/write_text_file', ({ params }) => {
    seen.written.push(params.path)
    writeFileSync(params.path, params.content)
    return {}
  })
  .onNotification('session/update', ({ params: { update } }) => {
    if (update.sessionUpdate.endsWith('_message_chunk')) seen.chat += update.content.text
  })

async function converse(agent) {
  seen.introduction = await agent.request('initialize', {
    protocolVersion: acp.PROTOCOL_VERSION,
    clientCapabilities: { fs: { readTextFile: true, writeTextFile: true }, terminal: true },
  })
  seen.listed = (await agent.request('session/list', { cwd })).sessions
  const place = { cwd, mcpServers: [] }
  let sessionId = conversation
  if (conversation === 'new') ({ sessionId } = await agent.request('session/new', place))
  else await agent.request('session/load', { sessionId, ...place })
  seen.conversation = sessionId
  seen.answer = await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] })
}

const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] })
const exit = once(child, 'exit')
await editor
  .connectWith(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), converse)
  .catch((error) => (seen.error = error.message))
child.stdin.end()
;[seen.status] = await exit
console.log(JSON.stringify(seen))
