launcher_libraries += static_library('review_ui',
  'binary_patch.c',
  'color.c',
  'diff_patch.c',
  'diff_stat.c',
  'filepairs.c',
  'pager.c',
  'status_json.c',
  'status_list.c',
  'summary.c',
  kwargs: launcher_library_options)

subdir('interactive')
