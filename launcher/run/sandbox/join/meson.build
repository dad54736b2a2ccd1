launcher_libraries += static_library('run_sandbox_join',
  'join_group.c',
  'join_sandbox.c',
  'join_server.c',
  kwargs: launcher_library_options)
