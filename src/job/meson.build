sources = files(
  'exec_call.c',
  'job.c',
  'lookups.c',
  'permission.c',
  'record.c',
  'secrets.c',
  'sizes.c',
  'syscalls.c',
)
