sources = files(
  'changes.c',
  'diagnose.c',
  'sandbox.c',
  'start.c',
  'traffic.c',
  'watch.c',
)
