launcher_libraries += static_library('run_backend_directory',
  'directory.c',
  'fake_root.c',
  'mirror_tree.c',
  'parent_copy.c',
  'rewrite_gitfiles.c',
  kwargs: launcher_library_options)
