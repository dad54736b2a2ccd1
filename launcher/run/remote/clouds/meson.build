cloud_sources = files(
  'cloud.c')
