sources = files(
  'query.c',
  'schema.c',
  'sql.c',
  'store.c',
)
