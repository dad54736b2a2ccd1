launcher_libraries += static_library('review_changes_conflicts',
  'content_merge.c',
  'markers.c',
  'resolve.c',
  kwargs: launcher_library_options)
