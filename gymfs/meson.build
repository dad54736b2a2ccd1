# Each directory is a static library, from which the linker takes only what a program calls.
# tests/project/design.bats has the table of which directory may include which.
gymfs_includes = include_directories('.')
gymfs_dependencies = [fuse, inih, jansson, pcre2, threads, zlib]
gymfs_library_options = {
  'implicit_include_directories': false,
  'include_directories': gymfs_includes,
  'dependencies': gymfs_dependencies,
}

# What gymfs shares with the launcher.
gymfs_libraries = []
subdir('lib')
subdir('config')
subdir('git')
subdir('session')
subdir('overlay')
subdir('raiser')
subdir('warm_up')
libgymfs = declare_dependency(
  link_with: gymfs_libraries,
  include_directories: gymfs_includes,
  dependencies: gymfs_dependencies)

daemon_libraries = []
subdir('daemon')
subdir('cmd')
libdaemon = declare_dependency(link_with: daemon_libraries, dependencies: libgymfs)

gymfs = executable('gymfs', 'main.c', dependencies: libdaemon, install: true)
