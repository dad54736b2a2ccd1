gymfs_libraries += static_library('warm_up',
  'walk.c',
  'warm_up.c',
  kwargs: gymfs_library_options)
