configure_file(output: 'daytona_relay_text.h',
  configuration: {'DAYTONA_RELAY_TEXT': conf_strings['daytona-relay.sh']})

cloud_sources = files(
  '../../keys/proxy/server_connection.c',
  'api.c',
  'api_outcome.c',
  'cancellation.c',
  'cloud.c',
  'cloud_text.c',
  'creation.c',
  'daytona.c',
  'daytona_network.c',
  'daytona_shell.c',
  'e2b.c',
  'e2b_shell.c',
  'http_client.c',
  'preview_proxy.c',
  'raw_connection.c',
  'sprites.c',
  'sprites_port.c',
  'sprites_shell.c',
  'websocket.c',
  'websocket_handshake.c')
