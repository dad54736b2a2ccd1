configure_file(output: 'node_proxy_text.h',
  configuration: {'NODE_PROXY_TEXT': conf_strings['node-proxy.cjs']})

launcher_libraries += static_library('run_spec',
  'binds.c',
  'certificates.c',
  'environment.c',
  'external_gitdir.c',
  'git_config.c',
  'home.c',
  'home_view.c',
  'host_root.c',
  'mirrors.c',
  'npm_tokens.c',
  'proxy_clients.c',
  'secret_variables.c',
  'spec.c',
  'system.c',
  kwargs: launcher_library_options)

subdir('tools')
