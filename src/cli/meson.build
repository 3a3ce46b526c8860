sources = files(
  'arguments.c',
  'audit.c',
  'audit_output.c',
  'audit_upkeep.c',
  'doctor.c',
  'dry_run.c',
  'policy.c',
  'print.c',
  'profile.c',
  'run.c',
  'stage.c',
)
