sources = files(
  'arena.c',
  'buffer.c',
  'error.c',
  'file.c',
  'host.c',
  'ini.c',
  'json.c',
  'path.c',
  'regex.c',
  'text.c',
  'units.c',
  'utf8.c',
)
