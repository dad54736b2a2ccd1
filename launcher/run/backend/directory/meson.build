launcher_libraries += static_library('run_backend_directory',
  'directory.c',
  'fake_root.c',
  'find_files.c',
  'kept_rundir.c',
  'rewrite_gitfiles.c',
  kwargs: launcher_library_options)
