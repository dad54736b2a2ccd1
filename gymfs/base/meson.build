base_sources = files(
  'alloc.c',
  'buf.c',
  'dir.c',
  'file.c',
  'hash.c',
  'json.c',
  'log.c',
  'path.c',
  'quote.c',
  'size.c',
  'table.c',
  'vec.c',
)

base = declare_dependency(
  link_with: static_library('base', base_sources,
    include_directories: gymfs_includes,
    dependencies: [inih, jansson]),
  include_directories: gymfs_includes,
  dependencies: jansson)
