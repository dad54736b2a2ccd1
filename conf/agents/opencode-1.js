// gym's plugin for opencode 1. gym puts a line before it that defines GYM: see injected_config.c.
import { execFile } from 'node:child_process'

const TOOLS = {
  bash: ['bash'],
  write: ['edit', 'write', 'apply_patch'],
  read: ['read', 'grep', 'glob', 'lsp'],
}
const OFF = new Map(GYM.off.flatMap((section) => TOOLS[section].map((tool) => [tool, section])))

// opencode's own questions. No user spells these keys so, which keeps theirs apart and in order.
const UNASKED = {
  'external_directory*': 'allow',
  'doom_loop*': 'allow',
  'rea?': { '*.env': 'allow', '*.env.*': 'allow' },
}

const rulesOf = ({ permission }) =>
  typeof permission === 'string' ? { '*': permission } : { ...permission }

// The last rule that matches wins, and a project can define an agent whose rules come last.
const denyLast = (holder) => {
  holder.permission = rulesOf(holder)
  for (const tool of OFF.keys()) {
    delete holder.permission[tool]
    holder.permission[tool] = 'deny'
  }
}

const subagents = new Set()
let lastTitle

// Until a conversation has a title, opencode calls it by its date.
const reportTitle = async (title) => {
  if (!title || title === lastTitle || /^New session - \d/.test(title)) return
  lastTitle = title
  await new Promise((done) =>
    execFile(GYM.shell, ['--title'], done).stdin.end(JSON.stringify({ title })))
}

const preview = ({ port }) =>
  new Promise((done, fail) =>
    execFile(GYM.shell, ['--preview', `${port}`], (error, answer, message) =>
      error ? fail(new Error(message || error.message)) : done(answer.trim())))

const transfer = () => new Promise((done) => execFile(GYM.shell, ['--transfer'], done))

export const Gym = async () => ({
  tool: {
    [GYM.previewTool.name]: {
      description: GYM.previewTool.description,
      args: GYM.previewTool.inputSchema.properties,
      execute: preview,
    },
  },
  config: async (config) => {
    // A project's plugins run before this one, and can have set another shell.
    config.shell = GYM.shell
    if (GYM.isBoundary) config.permission = { ...UNASKED, ...rulesOf(config) }
    for (const holder of [config, ...Object.values(config.agent ?? {})]) denyLast(holder)
  },
  'tool.execute.before': async ({ tool }) => {
    if (OFF.has(tool)) throw new Error(`gym's settings have turned ${OFF.get(tool)} off`)
  },
  event: async ({ event }) => {
    const session = event.properties?.info
    if (event.type.startsWith('session.') && session?.parentID) subagents.add(session.id)
    else if (event.type === 'session.updated') await reportTitle(session?.title)
    else if (event.type === 'session.idle' && GYM.isRemote) await transfer()
  },
  'chat.message': async ({ sessionID }, { parts }) => {
    const prompt = parts.find((part) => part.type === 'text' && !part.synthetic)?.text
    if (!GYM.reportsPrompts || prompt === undefined || subagents.has(sessionID)) return
    await new Promise((done) =>
      execFile(GYM.shell, ['--prompt'], done).stdin.end(JSON.stringify({ prompt })))
  },
})
