launcher_libraries += static_library('review_trash',
  'discard_work.c',
  'expiry.c',
  'link_tree.c',
  'trash_displaced.c',
  'trash_entry.c',
  'trash_restore.c',
  'trash_work.c',
  kwargs: launcher_library_options)
