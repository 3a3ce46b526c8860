sources = files(
  'command.c',
  'environment.c',
  'executables.c',
  'git_files.c',
  'granted.c',
  'isolation.c',
  'order.c',
  'plan.c',
  'private_folder.c',
  'rules.c',
  'skeleton.c',
)
