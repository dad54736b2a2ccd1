gym-keys(1)

# NAME

gym-keys - keeps your keys and tokens out of gym's sandbox

# DESCRIPTION

In the sandbox, each of your credentials is a _placeholder_: a random text that is new in each run,
and worth nothing elsewhere. *gym-keys* runs outside, and puts the real secret in its place as a
request leaves. *gym*(1) starts it for a run that has a credential. You never run it yourself.

The agent can still use a credential, and so spend your money, for as long as it runs. It cannot
read the credential, or take it along.

# YOUR OWN TOKENS

*--secret* _NAME_=_HOST_, or *secret* in *[network]*, gives the sandbox your variable _NAME_ as a
placeholder, and allows _HOST_. Repeat it for each host.

```
gym --secret GITHUB_TOKEN=api.github.com --secret GITHUB_TOKEN=github.com
```

The token counts in every request to that host, so give it no more rights than the task needs. It
goes only over HTTPS, unless you write the host as http://_HOST_. On the loopback, as in
localhost:8080, it goes either way. If the variable is not set, the option is an error, and a line
in a settings file is skipped.

The tokens in your ~/.npmrc come in as placeholders by themselves, and count once their registry is
allowed. They serve to install, search and audit, but not to publish. A token that you pass on with
*--env* is left as it is.

# PROVIDERS

share/doc/gym/conf/providers.ini lists each model provider's variables, URLs and header, and the
requests that its key covers. Those are what a model needs: no files, batches, keys or accounts. A
server that the file lacks gets the usual requests of models under its base URL, also over http://.

# LOGINS

An OAuth token is renewed outside the sandbox, a minute before it ends, or once after the status
401. The new tokens go into the file or database where the agent keeps its login, so that stays
valid on the host too.

One lock covers all of your runs. The renewal is made by a process of its own, which stores the
answer even if gym is killed. If that process is killed too, or the answer is lost, a provider that
retires each refresh token may want a new login. Requests then get 401, and *gym log* says why. The
lock does not cover an agent on the host that renews the same login in the same moment.

# WHAT PASSES

A request to a host that has a credential is checked as follows. One that is refused gets the status
403, with the reason.

- A placeholder counts only on its own host, in its own header, and for the methods and paths that
  its credential covers. Anywhere else, as in a body or a URL, it stays a placeholder.
- For *--secret*, the header may be Authorization, also as a Basic login, or any of X-Api-Key,
  Api-Key, ApiKey, X-Goog-Api-Key, Private-Token, Job-Token, X-Auth-Token, X-Access-Token and
  X-Amz-Security-Token.
- Any other credential in one of those headers is refused, and so is one in the URL, as in ?key=.
  Cookies are dropped both ways. So the agent cannot upload your project to another account there.
- A request without a credential may have the same methods and paths, or any if you have allowed the
  host yourself.

The server's certificate is verified, against the system's authorities and those in your variables;
see *gym-network*(7). A redirect is passed to the client, and never followed. Bodies stream both
ways. If an answer quotes a secret of 12 characters or more, the sandbox gets the placeholder.

*gym log* has each request's host, method, path and status. It has no query and no header.

# TLS

To see these requests, *gym-keys* answers TLS in the name of their hosts. Every other host stays a
tunnel that gym cannot read.

It makes a certificate authority for the run, whose key is only ever in its memory. gym adds that
authority to the sandbox's system bundle, and points *SSL_CERT_FILE*, *NODE_EXTRA_CA_CERTS* and the
like at bundles that have it. Commands that join a running session share the authority.

With *--network*, and in directory mode, such a run gets a proxy on this machine's loopback. It
admits every host, and only your user.

# LIMITS

- A program must use the proxy variables and trust those bundles. One that pins a certificate or
  has a store of its own, as the JVM does, cannot reach a host that has a credential.
- Such a host takes only HTTP/1. A WebSocket gets the status 426, on which agents fall back on HTTP.
- A secret that signs requests, as AWS's access key does, cannot be a placeholder.
- If *gym-keys* is killed, its hosts are closed for the rest of the run, unless you have allowed
  them yourself.
- In directory mode the command can read your files anyway. The mode *none* has no placeholders.

# SEE ALSO

*gym*(1), *gym-network*(7), *gym-secrets*(7)
