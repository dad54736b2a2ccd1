launcher_libraries += static_library('review_changes_vcs',
  'pending_refs.c',
  'stores.c',
  'unsaved_objects.c',
  kwargs: launcher_library_options)
