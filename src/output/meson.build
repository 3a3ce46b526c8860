sources = files(
  'cut.c',
  'pipeline.c',
  'vector.c',
)
