gymfs_libraries += static_library('raiser',
  'raiser.c',
  kwargs: gymfs_library_options)
