sources = files(
  'approval.c',
  'bounds.c',
  'conduit.c',
  'match.c',
  'parse.c',
)
