git = declare_dependency(
  link_with: static_library('git', 'added.c', 'blobs.c', 'censor.c', 'ignore.c', 'index.c',
    'index_table.c', 'loose.c', 'object_id.c', 'packs.c', 'pointer.c', 'raw_diff.c', 'repository.c',
    'run.c', 'staging.c', 'stashes.c', 'tracked.c',
    dependencies: [base, dependency('zlib')]),
  dependencies: base)
