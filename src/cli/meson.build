sources = files(
  'arguments.c',
  'audit.c',
  'doctor.c',
  'dry_run.c',
  'print.c',
  'run.c',
)
