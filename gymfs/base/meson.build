base_sources = files(
  'alloc.c',
  'base64.c',
  'buf.c',
  'dependencies.c',
  'dir.c',
  'durable.c',
  'duration.c',
  'environment.c',
  'file.c',
  'glob.c',
  'hash.c',
  'host_mounts.c',
  'json.c',
  'limits.c',
  'lock.c',
  'log.c',
  'mishap.c',
  'number.c',
  'options.c',
  'path.c',
  'pattern.c',
  'process.c',
  'quote.c',
  'regexes.c',
  'scratch.c',
  'settings.c',
  'settings_bwrap.c',
  'settings_flags.c',
  'settings_keys.c',
  'settings_patterns.c',
  'settings_reader.c',
  'settings_values.c',
  'signals.c',
  'size.c',
  'socket.c',
  'suggest.c',
  'table.c',
  'vec.c',
)

# conf/gym.ini, as a C string.
defaults = import('fs').read(meson.project_source_root() / 'conf/gym.ini')
foreach special, escape : {'\\': '\\\\', '"': '\\"', '?': '\\?', '\r': '', '\n': '\\n'}
  defaults = defaults.replace(special, escape)
endforeach
configure_file(output: 'default_settings.h',
  configuration: {'DEFAULT_SETTINGS': '"' + defaults + '"'})

base = declare_dependency(
  link_with: static_library('base', base_sources,
    implicit_include_directories: false,
    include_directories: gymfs_includes,
    dependencies: [inih, jansson, pcre2]),
  include_directories: gymfs_includes,
  dependencies: jansson)
