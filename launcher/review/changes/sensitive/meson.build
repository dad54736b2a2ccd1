launcher_libraries += static_library('review_changes_sensitive',
  'sensitive.c',
  'sensitive_targets.c',
  'symlink_scan.c',
  kwargs: launcher_library_options)
