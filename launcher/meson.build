subdir('review')

gym = executable('gym', 'main.c', review_sources, review_cli_sources,
  dependencies: [base, layer],
  install: true)
