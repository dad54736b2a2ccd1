provider_sources = files(
  'jsonc.c',
  'provider_catalog.c',
  'provider_choice.c',
  'provider_config.c',
  'providers.c',
)

opencode_sources = provider_sources + files(
  'arguments.c',
  'briefing.c',
  'config.c',
  'conversation.c',
  'history.c',
  'ignore_file.c',
  'keeper.c',
  'links.c',
  'loan.c',
  'logins.c',
  'opencode.c',
  'program.c',
  'state.c',
  'switches.c',
  'tokens.c',
  'user_config.c',
)
