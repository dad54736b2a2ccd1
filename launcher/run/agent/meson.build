configure_file(output: 'provider_text.h',
  configuration: {'PROVIDER_TEXT': conf_strings['providers.ini']})

launcher_libraries += static_library('run_agent',
  'agent.c',
  'provider.c',
  'system_prompt.c',
  kwargs: launcher_library_options)

subdir('opencode')
