subdir('clouds')
subdir('server')
subdir('transfer')

launcher_libraries += static_library('run_remote',
  'remote_msg.c',
  'remote_script.c',
  'transfer_client.c',
  kwargs: launcher_library_options)
