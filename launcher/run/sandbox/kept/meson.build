launcher_libraries += static_library('run_sandbox_kept',
  'kept_overlay.c',
  'kept_session.c',
  'mirror_tree.c',
  kwargs: launcher_library_options)
