gymfs_libraries += static_library('warm_up',
  'warm_up.c',
  kwargs: gymfs_library_options)
