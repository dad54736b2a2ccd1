launcher_libraries += static_library('review_history',
  'count.c',
  'find.c',
  'fork.c',
  'rewind_paths.c',
  kwargs: launcher_library_options)
