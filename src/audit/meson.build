sources = files(
  'archive.c',
  'export.c',
  'import.c',
  'output.c',
  'prune.c',
  'query.c',
  'schema.c',
  'sql.c',
  'store.c',
  'timestamp.c',
  'verify.c',
)
