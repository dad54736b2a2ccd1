gymfs_libraries += static_library('overlay_update',
  'drop_merged.c',
  'refresh_stat.c',
  'restore_lower.c',
  'unmerge.c',
  'update.c',
  'update_json.c',
  kwargs: gymfs_library_options)
