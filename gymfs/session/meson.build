gymfs_libraries += static_library('session',
  'control_client.c',
  'event_log.c',
  'manifest.c',
  'pause.c',
  'session.c',
  'session_dir.c',
  'session_name.c',
  kwargs: gymfs_library_options)
