launcher_libraries += static_library('review_changes',
  'agent_noise.c',
  'change.c',
  'classify.c',
  'content.c',
  'databases.c',
  'groups.c',
  'outside_writes.c',
  'pathspec.c',
  'renames.c',
  'review.c',
  'select.c',
  kwargs: launcher_library_options)

subdir('conflicts')
subdir('moves')
subdir('sensitive')
subdir('users_work')
subdir('vcs')
