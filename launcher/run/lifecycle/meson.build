launcher_libraries += static_library('run_lifecycle',
  'build_spec.c',
  'close_session.c',
  'interactive_shell.c',
  'join.c',
  'lifecycle.c',
  'open_session.c',
  'prepare.c',
  kwargs: launcher_library_options)
