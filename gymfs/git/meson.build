git = declare_dependency(
  link_with: static_library('git', 'ignore.c', 'repository.c', 'run.c', dependencies: base),
  dependencies: base)
