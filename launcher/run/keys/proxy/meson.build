key_proxy_sources = files(
  'authority.c',
  'client.c',
  'exchange.c',
  'gym_keys.c',
  'refresh.c',
  'server_connection.c')
