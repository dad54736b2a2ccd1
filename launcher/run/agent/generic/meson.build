launcher_libraries += static_library('run_agent_generic',
  'configs.c',
  'conversations.c',
  'generic.c',
  'keys.c',
  'shell.c',
  'show.c',
  'values.c',
  kwargs: launcher_library_options)
