sources = files(
  'archive.c',
  'archive_folder.c',
  'query.c',
  'schema.c',
  'sql.c',
  'store.c',
)
