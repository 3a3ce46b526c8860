sources = files(
  'clean.c',
  'cut.c',
  'guard.c',
  'inspect.c',
  'pipeline.c',
  'policy.c',
  'rules.c',
  'secret.c',
  'sieve.c',
  'vector.c',
)
