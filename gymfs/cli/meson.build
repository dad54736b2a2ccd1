gymfs_cli_sources = files(
  'arguments.c',
  'fsck.c',
  'mount.c',
  'mount_table.c',
  'serve.c',
  'status.c',
  'unmount.c',
)
