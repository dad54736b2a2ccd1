# From an archive the linker takes only what a target calls, and so never a main().
fuzzed_gym = declare_dependency(
  link_with: static_library('fuzzed_gym', objects: gym.extract_all_objects(recursive: false)),
  dependencies: [net, rules, warm, fuse, dependency('libseccomp'), dependency('zlib')])
fuzzed_gymfs = declare_dependency(
  link_with: static_library('fuzzed_gymfs', objects: gymfs.extract_all_objects(recursive: false)),
  dependencies: [layer, warm, fuse, threads])

fuzz_targets = {
  'acp': fuzzed_gym,
  'command': rules,
  'control': fuzzed_gymfs,
  'git': fuzzed_gym,
  'journal': layer,
  'patterns': git,
  'plan': fuzzed_gym,
  'proxy': net,
  'settings': rules,
  'text': fuzzed_gym,
}

fuzz_support = static_library('fuzz_support', 'fuzz.c', 'run_input.c', 'sample_session.c',
  dependencies: layer)
fuzz_replay = static_library('fuzz_replay', 'replay.c', dependencies: base)
fuzz_entry = static_library('fuzz_entry', 'libfuzzer.c', dependencies: base)

foreach name, subject : fuzz_targets
  target = static_library(name, 'fuzz_' + name + '.c', dependencies: subject)
  test('fuzz' / name,
    executable('replay_' + name,
      link_whole: [fuzz_replay, target], link_with: fuzz_support, dependencies: subject),
    args: meson.current_source_dir() / 'corpus' / name,
    suite: 'replay')
  # As ./dev fuzz sets the build up.
  if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz_' + name,
      link_whole: [fuzz_entry, target], link_with: fuzz_support, dependencies: subject,
      link_args: '-fsanitize=fuzzer')
  endif
endforeach

test('fuzz/parser_limits',
  executable('test_parser_limits', 'test_parser_limits.c',
    link_with: fuzz_support, dependencies: [layer, rules, unit_support]),
  suite: 'unit')
