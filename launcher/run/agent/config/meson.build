launcher_libraries += static_library('run_agent_config',
  'config_file.c',
  'jsonc.c',
  'mask.c',
  'secret_text.c',
  'shown_files.c',
  'toml.c',
  kwargs: launcher_library_options)
