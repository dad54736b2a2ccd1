gymfs_libraries += static_library('overlay_journal',
  'compact.c',
  'record.c',
  'repair.c',
  'replay.c',
  'txn.c',
  kwargs: gymfs_library_options)
