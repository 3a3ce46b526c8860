sources = files(
  'check.c',
  'compile.c',
  'pattern.c',
  'read.c',
  'value.c',
)
