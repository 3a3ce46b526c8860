sources = files(
  'config.c',
  'index.c',
  'layout.c',
)
