# What does no I/O, for the unit tests too.
acp_message_sources = files('filter.c', 'frame.c', 'places.c', 'rpc.c')

acp_sources = acp_message_sources + files(
  'acp.c',
  'agent.c',
  'attachments.c',
  'catalog.c',
  'changes.c',
  'environment.c',
  'from_agent.c',
  'from_editor.c',
  'guard.c',
  'relay.c',
  'wire.c',
)
