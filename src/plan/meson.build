sources = files(
  'command.c',
  'environment.c',
  'executables.c',
  'granted.c',
  'isolation.c',
  'order.c',
  'plan.c',
  'private_folder.c',
  'rules.c',
  'skeleton.c',
  'text_files.c',
  'variables.c',
)
