# tests/run runs the programs that are registered here, and every bats file.
cmocka = dependency('cmocka', required: false)
if not cmocka.found()
  subdir_done()
endif

test_env = {
  'GYM': meson.project_build_root() / 'launcher/gym',
  'GYMFS': meson.project_build_root() / 'gymfs/gymfs',
}
add_test_setup('programs', env: test_env, is_default: true)

unit_support = declare_dependency(
  link_with: static_library('unit_support', 'support/unit.c',
    dependencies: [libgymfs, cmocka],
    build_by_default: false),
  include_directories: 'support',
  dependencies: cmocka)

view_support = declare_dependency(
  link_with: static_library('view_support',
    'support/view/check.c',
    'support/view/child.c',
    'support/view/files.c',
    'support/view/fixture.c',
    'support/view/model_actions.c',
    'support/view/model_random.c',
    'support/view/reference_tree.c',
    'support/view/seeds.c',
    'support/view/tree.c',
    'support/view/usage.c',
    dependencies: [libgymfs, cmocka]),
  include_directories: 'support/view',
  dependencies: [libgymfs, cmocka])

# Programs that call a module, and what each links. 'a/b' is built from a/test_b.c.
unit_tests = {
  'gymfs/lib/collections': libgymfs,
  'gymfs/lib/file_io': libgymfs,
  'gymfs/lib/numbers': libgymfs,
  'gymfs/lib/path': libgymfs,
  'gymfs/lib/pattern': libgymfs,
  'gymfs/lib/process': libgymfs,
  'gymfs/lib/quoting': libgymfs,
  'gymfs/overlay/hash_spread': libgymfs,
  'gymfs/session/shared_access': libgymfs,
  'gymfs/settings': libgymfs,
  'launcher/review/text/text_diffs': libgym,
  'launcher/run/acp/acp_messages': libgym,
  'launcher/run/agent/providers': libgym,
  'launcher/run/gymsh/rules': libgym,
  'launcher/run/keys/request_check': libgym,
  'launcher/run/net/net_policy': libgym,
}

# Programs that make system calls on a mounted view, and their other sources.
view_tests = {
  'gymfs/daemon/concurrency': 'gymfs/daemon/workers.c',
  'gymfs/daemon/daemon_faults': 'gymfs/daemon/fault_injection.c',
  'gymfs/daemon/daemon_kills': [],
  'gymfs/daemon/full_disk': [],
  'gymfs/daemon/kill_in_invalidate': [],
  'gymfs/daemon/mount_options': [],
  'gymfs/daemon/open_files': [],
  'gymfs/daemon/scale': [],
  'gymfs/overlay/copy_up': [],
  'gymfs/overlay/files': [],
  'gymfs/overlay/history_model': [],
  'gymfs/overlay/inodes': [],
  'gymfs/overlay/live_project': [],
  'gymfs/overlay/model': [],
  'gymfs/overlay/names': [],
  'gymfs/overlay/permissions': [],
  'gymfs/overlay/posix': 'gymfs/overlay/posix_calls.c',
  'gymfs/overlay/quota': [],
  'gymfs/overlay/quota_other_calls': [],
  'gymfs/overlay/rename': [],
  'gymfs/overlay/special_files': [],
  'gymfs/overlay/stat': [],
}

fs = import('fs')
foreach name, subject : unit_tests
  program = 'test_' + fs.name(name)
  test(name,
    executable(program, fs.parent(name) / program + '.c', dependencies: [subject, unit_support]),
    suite: 'unit')
endforeach
foreach name, sources : view_tests
  program = 'test_' + fs.name(name)
  test(name,
    executable(program, fs.parent(name) / program + '.c', sources, dependencies: view_support),
    suite: 'view',
    timeout: 300)
endforeach

subdir('fuzz')

executable('probe_calls', 'launcher/run/sandbox/probe_calls.c', dependencies: threads)
executable('drive_cloud', 'launcher/run/remote/drive_cloud.c', cloud_sources,
  dependencies: [libgym, curl, openssl, wslay])
fail_alloc = shared_module('fail_alloc', 'support/faults/fail_alloc.c',
  override_options: ['b_sanitize=none'])
executable('fault', 'support/faults/fault.c',
  c_args: '-DFAIL_ALLOC_LIBRARY="@0@"'.format(fail_alloc.full_path()),
  link_depends: fail_alloc,
  dependencies: [seccomp, threads])

# ./dev coverage compiles this itself, before any other file. Here it is built for ./dev lint.
static_library('counts', 'coverage/counts.c')
shared_library('syncfs', 'power/syncfs.c',
  override_options: ['b_sanitize=none', 'b_coverage=false'])
