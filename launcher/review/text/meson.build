launcher_libraries += static_library('review_text',
  'line_diff.c',
  'merge3.c',
  'word_diff.c',
  kwargs: launcher_library_options)
