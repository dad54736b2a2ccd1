subdir('net')
subdir('opencode')
subdir('review')
subdir('sandbox')

run_cli_sources = files(
  'cli/config.c',
  'cli/refusals.c',
  'cli/run.c',
  'cli/run_options.c',
  'cli/run_session.c',
)

gym = executable('gym', 'main.c',
  net_sources,
  opencode_sources, review_sources, sandbox_sources, review_cli_sources, run_cli_sources,
  dependencies: [base, layer, threads, dependency('libseccomp')],
  install: true)
