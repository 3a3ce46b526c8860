sources = files(
  'census.c',
  'cgroup.c',
  'find.c',
  'limits.c',
  'scope.c',
  'slots.c',
  'watchdog.c',
)
