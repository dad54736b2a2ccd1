# conf/gym.ini, as a C string.
defaults = import('fs').read(meson.project_source_root() / 'conf/gym.ini')
foreach special, escape : {'\\': '\\\\', '"': '\\"', '?': '\\?', '\r': '', '\n': '\\n'}
  defaults = defaults.replace(special, escape)
endforeach
configure_file(output: 'default_settings.h',
  configuration: {'DEFAULT_SETTINGS': '"' + defaults + '"'})

gymfs_libraries += static_library('config',
  'limits.c',
  'settings.c',
  'settings_bwrap.c',
  'settings_flags.c',
  'settings_keys.c',
  'settings_patterns.c',
  'settings_reader.c',
  'settings_values.c',
  kwargs: gymfs_library_options)
