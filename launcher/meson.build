# The AppArmor profile names the installed program, and `gym doctor` names the installed profile.
profile_dir = get_option('prefix') / get_option('datadir') / 'gym/apparmor'
configure_file(input: '../conf/gym.apparmor.in', output: 'gym.profile',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: profile_dir)
configure_file(output: 'installed.h',
  configuration: {
    'GYM_APPARMOR_PROFILE': '"@0@"'.format(profile_dir / 'gym.profile'),
    'GYM_INSTALLED_PROGRAM': '"@0@"'.format(get_option('prefix') / get_option('bindir') / 'gym'),
  })

launcher_includes = include_directories('.')
launcher_library_options = {
  'implicit_include_directories': false,
  'include_directories': [launcher_includes, gymfs_includes],
  'dependencies': [gymfs_dependencies, seccomp],
}

launcher_libraries = []
subdir('run')
subdir('review')
subdir('cmd')
libgym = declare_dependency(
  link_with: launcher_libraries,
  include_directories: launcher_includes,
  dependencies: [libgymfs, seccomp])

gymsh = executable('gymsh', 'run/gymsh/gymsh.c', dependencies: libgym, install: true)

gym_keys = executable('gym-keys', key_proxy_sources,
  dependencies: [libgym, curl, openssl, sqlite],
  install: true)

gym_remote = executable('gym-remote', remote_server_sources, cloud_sources,
  dependencies: [libgym, curl, openssl, wslay],
  install: true)

gym_transfer = executable('gym-transfer', transfer_sources,
  dependencies: [libgym, archive, openssl],
  install: true)

gym = executable('gym', 'main.c',
  dependencies: libgym,
  # So that building gym builds the programs that it starts.
  link_depends: [gymsh, gym_keys, gym_remote, gym_transfer],
  install: true)
