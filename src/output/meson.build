sources = files(
  'clean.c',
  'cut.c',
  'guard.c',
  'inspect.c',
  'pipeline.c',
  'policy.c',
  'rule_file.c',
  'rules.c',
  'secret.c',
  'sieve.c',
  'triggers.c',
  'vector.c',
)
