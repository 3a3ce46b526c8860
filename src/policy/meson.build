sources = files(
  'approval.c',
  'bounds.c',
  'match.c',
  'parse.c',
  'wrappers.c',
)
