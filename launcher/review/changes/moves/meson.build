launcher_libraries += static_library('review_moves',
  'find_moves.c',
  'follow_moves.c',
  'project_files.c',
  'similar_files.c',
  kwargs: launcher_library_options)
