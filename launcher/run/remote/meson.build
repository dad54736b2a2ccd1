subdir('clouds')
subdir('server')
subdir('transfer')

launcher_libraries += static_library('run_remote',
  'remote_command.c',
  'remote_lease.c',
  'remote_msg.c',
  'remote_script.c',
  'stream_relay.c',
  'transfer_client.c',
  'transfer_process.c',
  'work_trees.c',
  kwargs: launcher_library_options)
