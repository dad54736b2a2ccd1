gymfs_libraries += static_library('overlay_secrets',
  'git_secrets.c',
  'packed_secrets.c',
  'removed_secrets.c',
  'secret_rules.c',
  'secrets.c',
  kwargs: gymfs_library_options)
