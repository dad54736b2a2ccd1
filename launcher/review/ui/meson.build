launcher_libraries += static_library('review_ui',
  'binary_patch.c',
  'color_pager.c',
  'diff_patch.c',
  'diff_stat.c',
  'diff_tool.c',
  'filepairs.c',
  'status_json.c',
  'status_list.c',
  'status_summary.c',
  kwargs: launcher_library_options)

subdir('interactive')
subdir('screen')
