sources = files(
  'apply.c',
  'fingerprint.c',
  'layer.c',
  'review.c',
  'scan.c',
  'stage.c',
  'store.c',
  'verdict.c',
)
