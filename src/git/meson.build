sources = files(
  'config.c',
  'config_edit.c',
  'index.c',
  'layout.c',
  'objects.c',
  'pack.c',
  'refs.c',
)
