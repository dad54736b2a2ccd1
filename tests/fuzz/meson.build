fuzz_targets = {
  'acp': libgym,
  'command': libgym,
  'control': libdaemon,
  'git': libgym,
  'history': libgymfs,
  'journal': libgymfs,
  'keys': libgym,
  'logins': libgym,
  'patterns': libgymfs,
  'plan': libgym,
  'proxy': libgym,
  'settings': libgym,
  'text': libgym,
}

fuzz_support = static_library('fuzz_support', 'fuzz.c', 'run_input.c', 'sample_session.c',
  dependencies: libgymfs)
fuzz_replay = static_library('fuzz_replay', 'replay.c', dependencies: libgymfs)
fuzz_entry = static_library('fuzz_entry', 'libfuzzer.c', dependencies: libgymfs)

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
    link_with: fuzz_support, dependencies: [libgym, unit_support]),
  suite: 'unit')
