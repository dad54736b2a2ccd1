configure_file(output: 'provider_text.h',
  configuration: {'PROVIDER_TEXT': conf_strings['providers.ini']})

# One initializer for each file of conf/agents/: its name, and its text.
agent_texts = []
foreach name : agent_names
  agent_texts += '{"@0@", @1@}'.format(name, conf_strings['agents' / name + '.ini'])
endforeach
configure_file(output: 'agent_texts.h', configuration: {'AGENT_TEXTS': ', '.join(agent_texts)})

launcher_libraries += static_library('run_agent',
  'agent.c',
  'arguments.c',
  'definition.c',
  'definition_check.c',
  'link_targets.c',
  'provider.c',
  'session_agent.c',
  'system_prompt.c',
  'version.c',
  kwargs: launcher_library_options)

subdir('config')
subdir('generic')
subdir('opencode')
