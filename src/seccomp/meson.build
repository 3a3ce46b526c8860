builtin_policies = ['default', 'strict']

sources = files(
  'compile.c',
  'evaluate.c',
  'floor.c',
  'policy.c',
)
