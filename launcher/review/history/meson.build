launcher_libraries += static_library('review_history',
  'count.c',
  'find.c',
  'fork.c',
  'rewind.c',
  kwargs: launcher_library_options)
