sources = files(
  'environment.c',
  'hidden.c',
  'order.c',
  'plan.c',
  'shown.c',
  'skeleton.c',
  'syscalls.c',
)
