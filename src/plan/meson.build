sources = files(
  'environment.c',
  'git.c',
  'gitconfig.c',
  'hidden.c',
  'order.c',
  'plan.c',
  'protect.c',
  'shown.c',
  'skeleton.c',
  'syscalls.c',
  'toolchains.c',
)
