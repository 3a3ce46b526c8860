sources = files(
  'facts.c',
  'hints.c',
  'notices.c',
  'report.c',
  'result.c',
)
