subdir('acp')
subdir('branch')
subdir('container')
subdir('merge')
subdir('modes')
subdir('net')
subdir('opencode')
subdir('pick')
subdir('plan')
subdir('policy')
subdir('review')
subdir('sandbox')
subdir('show')
subdir('text')
subdir('trash')

review_cli_sources = files(
  'cli/branch.c',
  'cli/choose.c',
  'cli/diff.c',
  'cli/discard.c',
  'cli/gc.c',
  'cli/limit.c',
  'cli/list.c',
  'cli/log.c',
  'cli/merge.c',
  'cli/merge_advice.c',
  'cli/merge_report.c',
  'cli/notices.c',
  'cli/restore.c',
  'cli/reviewing.c',
  'cli/status.c',
  'cli/undo.c',
)

run_cli_sources = files(
  'cli/acp.c',
  'cli/auth.c',
  'cli/check.c',
  'cli/config.c',
  'cli/doctor.c',
  'cli/run.c',
  'cli/run_help.c',
  'cli/run_join.c',
  'cli/run_locate.c',
  'cli/run_offer.c',
  'cli/run_options.c',
  'cli/run_plan.c',
  'cli/run_prepare.c',
  'cli/run_session.c',
  'cli/run_shell.c',
  'cli/run_terms.c',
)

# The AppArmor profile names the installed program, and `gym doctor` names the installed profile.
profile_dir = get_option('prefix') / get_option('datadir') / 'gym/apparmor'
configure_file(input: '../conf/gym.apparmor.in', output: 'gym.profile',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: profile_dir)
configure_file(output: 'installed.h',
  configuration: {'GYM_APPARMOR_PROFILE': '"@0@"'.format(profile_dir / 'gym.profile')})

gymsh = executable('gymsh', gymsh_sources, dependencies: rules, install: true)

gym = executable('gym', 'main.c',
  acp_sources, branch_sources, merge_sources, pick_sources, policy_sources,
  opencode_sources, review_sources, sandbox_sources, show_sources, text_sources, trash_sources,
  container_sources, modes_sources, plan_sources, review_cli_sources, run_cli_sources,
  dependencies: [base, layer, net, rules, warm, fuse, threads, dependency('libseccomp'),
                 dependency('zlib')],
  link_depends: gymsh, # so that building gym gives it its shell
  install: true)
