opencode_sources = files(
  'arguments.c',
  'conversation.c',
  'opencode.c',
  'state.c',
)
