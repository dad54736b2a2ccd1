configure_file(output: 'plugin_texts.h',
  configuration: {
    'PLUGIN_1': conf_strings['agents/opencode-1.js'],
    'PLUGIN_2': conf_strings['agents/opencode-2.js'],
  })

launcher_libraries += static_library('run_agent_opencode',
  'agent_monitor.c',
  'cached_catalog.c',
  'downloads.c',
  'given_logins.c',
  'history.c',
  'ignore_files.c',
  'injected_config.c',
  'logins.c',
  'masked_config.c',
  'old_tokens.c',
  'opencode.c',
  'provider_keys.c',
  'providers.c',
  'user_config.c',
  'user_files.c',
  kwargs: launcher_library_options)
