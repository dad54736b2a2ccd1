launcher_libraries += static_library('review_changes_users_work',
  'file_history.c',
  'git_versions.c',
  'lost_edits.c',
  'project_edits.c',
  kwargs: launcher_library_options)
