launcher_libraries += static_library('review_ui_interactive',
  'file_hunks.c',
  'hunk_edit.c',
  'hunk_print.c',
  'interactive.c',
  'prompt.c',
  kwargs: launcher_library_options)
