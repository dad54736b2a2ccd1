launcher_libraries += static_library('review_trash',
  'discard_work.c',
  'expiry.c',
  'link_tree.c',
  'move_to_trash.c',
  'trash_entry.c',
  'trash_replaced_files.c',
  'trash_restore.c',
  kwargs: launcher_library_options)
