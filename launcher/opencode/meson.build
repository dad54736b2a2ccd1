opencode_sources = files(
  'arguments.c',
  'conversation.c',
  'jsonc.c',
  'opencode.c',
  'state.c',
)
