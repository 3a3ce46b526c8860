sources = files(
  'confine.c',
  'landlock.c',
  'memory.c',
)
