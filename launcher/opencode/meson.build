opencode_sources = files(
  'arguments.c',
  'conversation.c',
  'jsonc.c',
  'opencode.c',
  'provider_catalog.c',
  'provider_choice.c',
  'provider_config.c',
  'providers.c',
  'state.c',
)
