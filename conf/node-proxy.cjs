// gym preloads this into Node, whose fetch ignores the proxy variables before 22.21 and 24.0.
// It loads nothing until fetch is asked for a host outside the sandbox.
'use strict'

const [major, minor] = process.versions.node.split('.').map(Number)
const knowsProxy = major >= 24 || (major === 22 && minor >= 21)
const proxy = /^http:\/\/(127\.0\.0\.1):(\d+)$/.exec(process.env.https_proxy)
const ownHost = /^(localhost|.*\.localhost|127(\.\d+){3}|\[?::1\]?|0\.0\.0\.0|gym)$/
const directFetch = globalThis.fetch
let agent

function isOutside(resource) {
  try {
    const url = new URL(resource.url || resource)
    return /^https?:$/.test(url.protocol) && !ownHost.test(url.hostname)
  } catch (error) {
    return false
  }
}

function connect({ hostname, port, protocol, servername }, done) {
  const net = require('net')
  const host = net.isIPv6(hostname) ? `[${hostname}]` : hostname
  const secure = protocol === 'https:'
  const target = `${host}:${port || (secure ? 443 : 80)}`
  const request = require('http').request({
    host: proxy[1], port: proxy[2], method: 'CONNECT', path: target, agent: false,
  })
  request.once('error', done).once('connect', (response, socket) => {
    if (response.statusCode !== 200) {
      socket.destroy()
      return done(new Error(`${response.statusCode} ${response.statusMessage}`))
    }
    if (!secure) return done(null, socket)
    const name = servername || (net.isIP(hostname) ? undefined : hostname)
    const tls = require('tls').connect({ socket, host: hostname, servername: name })
    tls.once('error', done).once('secureConnect', () => done(null, tls.off('error', done)))
  }).end()
}

// Node has no name for the class of its dispatcher, but the first use of Headers makes one.
// A program that has set a dispatcher of another class, such as a mock, keeps it.
function proxyAgent() {
  void new Headers()
  const usual = globalThis[Symbol.for('undici.globalDispatcher.1')]
  if (!usual || !/^_?Agent\d*$/.test(usual.constructor.name)) return undefined
  agent = agent || new usual.constructor({ connect })
  return agent
}

if (directFetch && proxy && !knowsProxy && !process.versions.bun && !process.versions.deno) {
  globalThis.fetch = function fetch(resource, options = undefined) {
    const dispatcher = !(options && options.dispatcher) && isOutside(resource) && proxyAgent()
    return directFetch(resource, dispatcher ? { ...options, dispatcher } : options)
  }
}
