remote_server_sources = files(
  'gym_remote.c')
