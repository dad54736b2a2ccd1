launcher_libraries += static_library('run_agent',
  'agent.c',
  'system_prompt.c',
  kwargs: launcher_library_options)

subdir('opencode')
