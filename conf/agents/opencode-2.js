// gym's plugin for opencode 2. gym puts a line before it that defines GYM: see injected_config.c.
import { Database } from 'bun:sqlite'
import { execFile } from 'node:child_process'

const TOOLS = {
  bash: ['shell'],
  write: ['edit', 'write', 'patch'],
  read: ['read', 'grep', 'glob'],
}
const OFF = new Map(GYM.off.flatMap((section) => TOOLS[section].map((tool) => [tool, section])))
const DEFAULT_RULES = 4

// The sandbox writes this database, so gym never opens it from outside. opencode loads every plugin
// before it starts any, and so its providers find these placeholders in place.
if (GYM.logins) {
  const data = process.env.XDG_DATA_HOME || `${process.env.HOME}/.local/share`
  const database = new Database(`${data}/opencode/opencode.db`)
  database.run('PRAGMA busy_timeout = 60000; PRAGMA secure_delete = ON')
  const insert = database.query(`INSERT INTO credential
    (id, integration_id, label, value, active, time_created, time_updated)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6)`)
  database.transaction(() => {
    database.run('DELETE FROM credential')
    GYM.logins.forEach(({ row, id, label, value }, order) => {
      const isLast = GYM.logins.findLastIndex((other) => other.id === id) === order
      insert.run(row, id, label, JSON.stringify(value), isLast, order)
    })
  }).immediate()
  database.close()
}

// This runs before any config is applied, so all that asks at that point is opencode's own.
const stopAsking = async (context) => {
  await context.agent.transform((agents) => {
    for (const { id } of agents.list()) {
      agents.update(id, (agent) => {
        agent.permissions = agent.permissions.map((rule) =>
          rule.effect === 'ask' ? { ...rule, effect: 'allow' } : rule)
      })
    }
  })
  // An agent that a config defines starts with the default rules, which ask about .env files.
  await context.permission.hook('evaluate', async (request) => {
    if (request.effect !== 'ask' || request.action !== 'read' || !request.agent) return
    const { data } = await context.agent.get({ agentID: request.agent })
    const asks = ({ action, effect }) => effect === 'ask' && /^read$|[*?]/.test(action)
    if (!data.permissions.slice(DEFAULT_RULES).some(asks)) request.effect = 'allow'
  })
}

const reportPrompts = (context) =>
  context.session.hook('prompt', async ({ sessionID, prompt }) => {
    if ((await context.session.get({ sessionID })).parentID) return
    await new Promise((done) =>
      execFile(GYM.shell, ['--prompt'], done).stdin.end(JSON.stringify({ prompt: prompt.text })))
  })

let lastTitle

// Until a conversation has a title, opencode calls it by its date.
const reportTitle = async (title) => {
  if (!title || title === lastTitle || /^New session - \d/.test(title)) return
  lastTitle = title
  await new Promise((done) =>
    execFile(GYM.shell, ['--title'], done).stdin.end(JSON.stringify({ title })))
}

const reportTitles = async (context) => {
  await context.session.hook('prompt', async ({ sessionID }) => {
    const session = await context.session.get({ sessionID })
    if (!session.parentID) await reportTitle(session.title)
  })
  const watch = async () => {
    for await (const { data } of context.event.subscribe({ types: ['session.renamed'] })) {
      const session = await context.session.get({ sessionID: data.sessionID })
      if (!session.parentID) await reportTitle(data.title)
    }
  }
  // A title is not worth a failure of opencode.
  watch().catch(() => {})
}

const preview = ({ port }) =>
  new Promise((done, fail) =>
    execFile(GYM.shell, ['--preview', `${port}`], (error, answer, message) =>
      error ? fail(new Error(message || error.message)) : done({ content: answer.trim() })))

const addPreviewTool = (tools) => {
  const { name, description, inputSchema: input } = GYM.previewTool
  tools.add({ name, description, input, options: { codemode: false }, execute: preview })
}

const transferAfterTurns = async (context) => {
  const types = ['succeeded', 'failed', 'interrupted'].map((end) => `session.execution.${end}`)
  for await (const _ of context.event.subscribe({ types }))
    await new Promise((done) => execFile(GYM.shell, ['--transfer'], done))
}

export default {
  id: 'gym',
  setup: async (context) => {
    await context.tool.transform((tools) => OFF.forEach((_, tool) => tools.remove(tool)))
    await context.tool.transform(addPreviewTool)
    await context.tool.hook('execute.before', ({ tool, input }) => {
      if (OFF.has(tool)) throw new Error(`gym's settings have turned ${OFF.get(tool)} off`)
      if (tool === 'shell' && !input.background) input.timeout ??= GYM.timeout
    })
    if (GYM.isBoundary) await stopAsking(context)
    if (GYM.reportsPrompts) await reportPrompts(context)
    await reportTitles(context)
    if (GYM.isRemote) transferAfterTurns(context).catch(() => {})
  },
}
