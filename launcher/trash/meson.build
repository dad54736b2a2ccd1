trash_sources = files(
  'carry.c',
  'changes.c',
  'disposable.c',
  'entry.c',
  'expiry.c',
  'merges.c',
  'restore.c',
  'whole.c',
)
