launcher_libraries += static_library('run_sandbox_kept',
  'kept_session.c',
  kwargs: launcher_library_options)
