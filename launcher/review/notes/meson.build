launcher_libraries += static_library('review_notes',
  'comments.c',
  'notes_file.c',
  'read_marks.c',
  kwargs: launcher_library_options)
