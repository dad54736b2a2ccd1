cloud_sources = files(
  '../../keys/proxy/server_connection.c',
  'api.c',
  'api_outcome.c',
  'cancellation.c',
  'cloud.c',
  'cloud_text.c',
  'creation.c',
  'e2b.c',
  'e2b_shell.c',
  'http_client.c')
