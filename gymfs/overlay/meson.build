gymfs_libraries += static_library('overlay',
  'changeset.c',
  'changeset_compare.c',
  'copy_up.c',
  'create.c',
  'expand_redirects.c',
  'graft.c',
  'lower.c',
  'merge_base.c',
  'nlink.c',
  'node.c',
  'overlay.c',
  'prune.c',
  'read_log.c',
  'record_node.c',
  'remove.c',
  'rename.c',
  'rename_backups.c',
  'set_attrs.c',
  'sqlite_files.c',
  'stat.c',
  'temp_name.c',
  'upper.c',
  'usage.c',
  'view.c',
  'write_marks.c',
  'xattrs.c',
  kwargs: gymfs_library_options)

subdir('history')
subdir('journal')
subdir('pin')
subdir('secrets')
subdir('update')
