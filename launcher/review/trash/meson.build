launcher_libraries += static_library('review_trash',
  'discard.c',
  'expiry.c',
  'link_tree.c',
  'restore.c',
  'trash_displaced.c',
  'trash_entry.c',
  'trash_work.c',
  kwargs: launcher_library_options)
