daemon_libraries += static_library('cmd',
  'fsck.c',
  'mount.c',
  'mounted_views.c',
  'serve.c',
  'status.c',
  'unmount.c',
  kwargs: gymfs_library_options)
