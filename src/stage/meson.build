sources = files(
  'apply.c',
  'content.c',
  'diff.c',
  'hunks.c',
  'layer.c',
  'protected.c',
  'scan.c',
  'sides.c',
  'stage.c',
  'store.c',
)
