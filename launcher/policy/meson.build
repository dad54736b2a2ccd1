# What judges a command, for gym and gymsh alike.
rules = declare_dependency(
  link_with: static_library('rules',
    'escapes.c',
    'normal_form.c',
    'parser.c',
    'redirect.c',
    'report.c',
    'rules.c',
    'spelling.c',
    'syntax.c',
    'verdict.c',
    'word.c',
    'wrappers.c',
    include_directories: '..',
    dependencies: [base, pcre2]),
  include_directories: '..',
  dependencies: base)

policy_sources = files('policy.c', 'scribe.c')
gymsh_sources = files('gymsh.c', 'supervise.c', '../sandbox/kin.c')
