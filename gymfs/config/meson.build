# The files of conf/ that are compiled in, as C strings.
conf_strings = {}
agent_names = ['claude', 'codex', 'gemini', 'opencode']
conf_files = ['gym.ini', 'presets.ini', 'providers.ini', 'node-proxy.cjs', 'daytona-relay.sh']
conf_files += ['agents/opencode-1.js', 'agents/opencode-2.js']
foreach name : agent_names
  conf_files += 'agents' / name + '.ini'
endforeach
foreach name : conf_files
  text = import('fs').read(meson.project_source_root() / 'conf' / name)
  foreach special, escape : {'\\': '\\\\', '"': '\\"', '?': '\\?', '\r': '', '\n': '\\n'}
    text = text.replace(special, escape)
  endforeach
  conf_strings += {name: '"' + text + '"'}
endforeach
configure_file(output: 'default_settings.h',
  configuration: {'DEFAULT_SETTINGS': conf_strings['gym.ini']})

gymfs_libraries += static_library('config',
  'auto_mode.c',
  'limits.c',
  'project_trust.c',
  'settings.c',
  'settings_bwrap.c',
  'settings_flags.c',
  'settings_keys.c',
  'settings_patterns.c',
  'settings_reader.c',
  'settings_values.c',
  kwargs: gymfs_library_options)
