key_proxy_sources = files(
  'authority.c',
  'client.c',
  'exchange.c',
  'gym_keys.c',
  'login_row.c',
  'refresh.c',
  'server_connection.c',
  'token_request.c')
