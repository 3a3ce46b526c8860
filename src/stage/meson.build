sources = files(
  'layer.c',
  'sides.c',
  'store.c',
)
