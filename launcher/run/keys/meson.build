launcher_libraries += static_library('run_keys',
  'answer_mask.c',
  'credentials.c',
  'jwt.c',
  'key_proxy.c',
  'login_file.c',
  'request_check.c',
  kwargs: launcher_library_options)
subdir('proxy')
