launcher_libraries += static_library('attempts',
  'attempt_worker.c',
  'attempts.c',
  'attempts_create.c',
  'attempts_report.c',
  kwargs: launcher_library_options)
