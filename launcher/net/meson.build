net_sources = files(
  'address.c',
  'body.c',
  'doors.c',
  'endpoint.c',
  'gateway.c',
  'ledger.c',
  'npm.c',
  'plan.c',
  'porter.c',
  'proxy.c',
  'relay.c',
  'reply.c',
  'request.c',
  'server.c',
  'stream.c',
  'summary.c',
  'upstream.c',
)

net_includes = include_directories('..')
net = declare_dependency(
  link_with: static_library('net', net_sources,
    include_directories: net_includes,
    implicit_include_directories: false,
    dependencies: [base, layer, threads]),
  include_directories: net_includes,
  dependencies: [base, layer, threads])
