launcher_libraries += static_library('run_backend',
  'backend.c',
  'no_namespaces.c',
  'none_backend.c',
  'process_backend.c',
  'remote_backend.c',
  'rundir.c',
  kwargs: launcher_library_options)

subdir('container')
subdir('directory')
