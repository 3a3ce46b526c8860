sources = files(
  'compare.c',
  'descriptors.c',
  'git.c',
  'grants.c',
  'hidden.c',
  'programs.c',
  'protect.c',
  'shown.c',
  'syscalls.c',
  'toolchains.c',
  'workspace.c',
)
