gym-network(7)

# NAME

gym-network - which hosts a command under gym can reach

# DESCRIPTION

The sandbox has a loopback of its own, and no other network. Its programs find a proxy in
*HTTP_PROXY* and *HTTPS_PROXY*. The proxy runs outside the sandbox, and admits the agent's model
provider and the hosts that you allow. *gym run --* _COMMAND_ gets no provider.

*--network* gives the sandbox the machine's own network instead. That includes the servers on the
host's loopback, and abstract Unix sockets such as an X server's. *--no-network* closes the provider
too.

A refused host gets the status 403 at once. That answer and the summary at exit name the command
that allows it. *gym log* lists each host that was reached or refused, up to 256 of each in a run.

The sandbox's own addresses never leave it: 127.0.0.0/8, ::1, 0.0.0.0, its host name, localhost and
the names under that. If a program finds a port of that loopback closed while this machine has a
server there, that counts as a refusal too, except in a container.

# ALLOWING HOSTS

*gym allow* _HOST_... lets a session reach more hosts: at once if it is running, and in its later
runs. Run it in another terminal; it has no effect from inside the sandbox. *--allow-host* does the
same at the start, and *allow* in *[network]* does it for every session.

```
$ gym allow
Refused example.org:443; `gym allow -n fix example.org` or --allow-host example.org allows it.
$ gym allow example.org npm localhost:5432
```

*--no-network* drops the hosts that the session had. A host that you allow afterwards is the only
one that it reaches. Write an international name in its xn-- form.

*example.org*
	That name, on ports 80 and 443.

*example.org:8443*
	That name, on that port alone.

*\*.example.org*[:_PORT_]
	Every name under example.org, at any depth, but not example.org itself.

*192.0.2.7*[:_PORT_], *[2001:db8::7]*[:_PORT_]
	That address.

*localhost:5432*
	A server on this machine, for any TCP protocol. It appears on the same port of the sandbox's
	loopback.

*npm*, *pypi*, *cargo*, *go*, *maven*, *rubygems*, *github*
	A preset: the hosts of that registry, or your mirrors of it. The name of a tool in the table
	below, such as *pip* or *yarn*, means its preset, except for git and gh. For a host that has
	such a name, give its port.

## Presets and mirrors

[[ *Preset*
:[ *For*
:[ *Public hosts*
|  npm
:  npm, pnpm, Yarn, Bun, Corepack
:  registry.npmjs.org, registry.yarnpkg.com, repo.yarnpkg.com
|  pypi
:  pip, uv
:  pypi.org, files.pythonhosted.org
|  cargo
:  cargo
:  index.crates.io, static.crates.io
|  go
:  go
:  proxy.golang.org, sum.golang.org, storage.googleapis.com
|  maven
:  Maven, Gradle
:  repo.maven.apache.org, repo1.maven.org, and Gradle's plugins and distributions
|  rubygems
:  gem, Bundler
:  rubygems.org, index.rubygems.org
|  github
:  git, gh
:  github.com, api.github.com, codeload.github.com, \*.githubusercontent.com

gym reads these tools' config files and variables for mirrors when a run starts, such as ~/.npmrc,
*PIP_INDEX_URL* and ~/.m2/settings.xml. share/doc/gym/conf/presets.ini lists them all. It reads no
file that lies in the project or in a *--bind-rw*, and none of Gradle's, which are programs.

A mirror of the main registry takes the place of its public hosts. Other registries, such as a
scope's or an extra index, are added. A host to which a mirror sends its downloads on needs a rule
of its own.

The settings that name mirrors come into the sandbox even if no preset is allowed, so each tool asks
what it asks on the host, and finds its cache. Logins, tokens and queries are left out. If a URL's
path looks like a token, its file or variable stays out, with a warning. With *npm* allowed at the
start, variables point all of that preset's tools at your mirror.

## Private addresses

Whoever runs a domain can point it at your machine or your LAN. So the proxy looks a name up once,
drops the addresses that the rule does not cover, and connects to one that is left.

Public addresses
	Are covered by any rule.

The loopback, this machine's own addresses, and private ranges
	Are covered by _HOST_:_PORT_ with its port, an address, a provider's URL, and
	your mirrors. A bare name or a wildcard does not cover them.

Link-local, cloud metadata, multicast and reserved addresses
	Are covered only by a rule that spells out the address.

# MODEL PROVIDERS

A provider is allowed if your config names it or one of its models, if you pick its model with *-m*
or used it last, if you are logged in to it, or if its usual key variable is set. opencode's
*enabled_providers* and *disabled_providers* narrow that. opencode's own provider is allowed if
there is no other. The host of a provider that has a key takes only a model's requests; see
*gym-keys*(1).

Your config is the files in ~/.config/opencode (or opencode.bwrap.json in their place), ~/.opencode
and /etc/opencode, and the variables *OPENCODE_CONFIG*, *OPENCODE_CONFIG_DIR* and
*OPENCODE_CONFIG_CONTENT*. gym does not read a project's opencode config, unless you point one of
those variables at it. The remote MCP servers of your config are allowed too. A provider or server
that only the project names needs *--allow-host*.

A provider's host comes from its *baseURL*, or else from share/doc/gym/conf/providers.ini, or else
from opencode's cached list of models. gym warns if it finds none. A URL on the loopback, such as
Ollama's or LM Studio's, is forwarded like localhost:_PORT_.

# PUBLISHING A PORT

*--publish* [_HOSTPORT_:]_PORT_ serves the sandbox's _PORT_ on this machine's 127.0.0.1 only.
_HOSTPORT_ defaults to _PORT_, and 0 picks a free port. If the port is taken, gym stops before the
command starts, or only warns if the option is one that the session remembers.

```
$ gym shell --publish 8080:3000
Preview of port 3000: http://127.0.0.1:8080/
```

## Previews that the agent asks for

The agent has a tool *getPreviewURL*, which takes a port of the sandbox. It answers with a URL for
you to open, and says if nothing listens there yet.

A published port
	Has the URL of *--publish*. In the local modes, one that a joining command has published counts
	as any other port.

Any other port
	Gets a URL such as http://127.84.3.17:40213/, which lasts until the session's run ends. gym
	chooses the address and the port, and *gym log* has the event. A run may have 16. The proxy's
	port and forwarded ports get none.

On this machine's own network
	With *--network*, and in the modes directory and none, the URL is the port itself on localhost.
	A cloud mode always has one of the above.

That address is on the loopback, so only this machine reaches it, though as any of its users. It is
never 127.0.0.1, because a browser would send the cookies of your own servers to every port of that.
Any program in the sandbox can ask for a preview, and a page that you open runs its scripts in your
browser, with your network. Use *--publish* for a server that insists on the name localhost, as
Django does, or if your browser runs elsewhere, as with ssh or WSL.

# PROGRAMS THAT IGNORE THE PROXY VARIABLES

Yarn 2 and later
	Gets *YARN_HTTP_PROXY* and *YARN_HTTPS_PROXY*.

Node
	Gets *NODE_USE_ENV_PROXY=1*, which fetch obeys from 22.21 and 24.0, and node:http from 22.21 and
	24.5. If the Node on PATH is older, *NODE_OPTIONS* preloads a small script. Node's
	permission model refuses to read that, so it is left out if the command or package.json has
	*--experimental-permission*. *--env NODE_USE_ENV_PROXY=0* turns both off.

The JVM
	Has the proxy in the net.properties of each JDK that gym finds: on PATH, in *JAVA_HOME*, in
	/usr/lib/jvm, and in the usual version managers. Maven and Gradle also get it in *MAVEN_OPTS*
	and *GRADLE_OPTS*, and are the only JVMs that know of it in a container.

# YOUR OWN PROXY

gym sends allowed requests on through your *HTTPS_PROXY*, *HTTP_PROXY* or *ALL_PROXY*, except for
the loopback and what *NO_PROXY* lists. Your proxy's address and password stay outside the sandbox.
It must be an http:// proxy, with Basic authentication or none. With any other kind gym warns, and
those hosts cannot be reached.

Your proxy looks names up itself. gym still refuses a name that is private according to this
machine's resolver, and passes on a name that the resolver does not know.

# YOUR OWN CERTIFICATE AUTHORITIES

gym passes on *SSL_CERT_FILE*, *SSL_CERT_DIR*, *NODE_EXTRA_CA_CERTS*, *REQUESTS_CA_BUNDLE*,
*CURL_CA_BUNDLE*, *GIT_SSL_CAINFO*, *GIT_SSL_CAPATH*, *PIP_CERT*, *AWS_CA_BUNDLE*,
*CARGO_HTTP_CAINFO*, *DENO_CERT*, *NIX_SSL_CERT_FILE* and *npm_config_cafile*.

In process mode, a variable that names something outside the system's directories is pointed at a
read-only copy in /etc/gym-certificates. The copy of a directory has its HASH.N entries. A file that
holds a private key, or holds no PEM certificate, stays out with a warning.

# LIMITS

- An allowed host can be sent anything that the agent can read. The proxy does not look inside TLS,
  so a host on a shared CDN may lead to that CDN's other sites. The presets *github* and *go* have
  hosts on which anyone can take uploads.
- There is no DNS and no UDP. A program that ignores the proxy variables, such as *ssh*, reaches
  only forwarded ports, and the summary cannot name the host that it wanted.
- A connection carries one tunnel or one plain request, whose answer says "Connection: close". A
  chunked request ends at a chunk extension or a trailer.
- Upgrade in a plain request is not supported. A WebSocket client must use CONNECT, as it does for
  wss://.
- 1024 connections may be open at once. A request's head may take 64 KiB and 30 seconds, and
  connecting may take 30 seconds. An open tunnel has no time limit.
- If the proxy is killed, the command runs on. Its allowed hosts and published ports refuse
  connections, and gym says so at exit.

# SEE ALSO

*gym*(1), *gym.ini*(5), *gym-sandbox*(7)
