text_sources = files(
  'edits.c',
  'fates.c',
  'weave.c',
)
