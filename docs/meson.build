# In the checkout's layout, so that the pages' links hold.
manual = get_option('datadir') / 'doc/gym'
install_data('../README.md', '../CHANGELOG.md', '../CONTRIBUTING.md', '../LICENSE',
  install_dir: manual)
install_data('../conf/gym.ini', '../conf/presets.ini', '../conf/providers.ini',
  install_dir: manual / 'conf')
install_subdir('.', strip_directory: true, install_dir: manual / 'docs',
  exclude_files: 'meson.build')

scdoc = find_program('scdoc', native: true, required: false)
if not scdoc.found()
  warning('scdoc is not installed, so there will be no man pages')
  subdir_done()
endif

pages = []
foreach page : [
  'gym.1',
  'gymfs.1',
  'gymsh.1',
  'gym-keys.1',
  'gym.ini.5',
  'gym-acp.7',
  'gym-agents.7',
  'gym-cloud.7',
  'gym-container.7',
  'gym-git.7',
  'gym-history.7',
  'gym-json.7',
  'gym-limits.7',
  'gym-merge.7',
  'gym-network.7',
  'gym-opencode.7',
  'gym-review.7',
  'gym-rules.7',
  'gym-sandbox.7',
  'gym-secrets.7',
]
  pages += custom_target(page, input: 'man' / page + '.scd', output: page,
    command: scdoc, feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach
alias_target('man', pages)
