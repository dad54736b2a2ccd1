unit_support = static_library('unit_support', 'support.c',
  dependencies: [base, cmocka],
  build_by_default: false)

foreach name : ['containers', 'files', 'numbers', 'path', 'pattern', 'process', 'settings', 'text']
  test(name,
    executable('test_' + name, 'test_' + name + '.c',
      link_with: unit_support,
      dependencies: [base, cmocka]),
    suite: 'unit')
endforeach

foreach name : ['layer', 'session']
  test(name,
    executable('test_' + name, 'test_' + name + '.c',
      link_with: unit_support,
      dependencies: [layer, cmocka]),
    suite: 'unit')
endforeach

test('rules',
  executable('test_rules', 'test_rules.c', link_with: unit_support, dependencies: [rules, cmocka]),
  suite: 'unit')

foreach name, sources : {'acp': acp_message_sources, 'net': [], 'providers': provider_sources}
  test(name,
    executable('test_' + name, 'test_' + name + '.c', sources,
      link_with: unit_support,
      dependencies: [net, cmocka]),
    suite: 'unit')
endforeach
