sources = files(
  'command.c',
  'environment.c',
  'executables.c',
  'git_files.c',
  'granted.c',
  'order.c',
  'plan.c',
  'skeleton.c',
)
