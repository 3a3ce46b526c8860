builtin_policies = ['default', 'strict', 'compute', 'proxy']

sources = files(
  'analyse.c',
  'check.c',
  'compile.c',
  'evaluate.c',
  'floor.c',
  'least.c',
  'mediation.c',
  'policy.c',
)
