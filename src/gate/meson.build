sources = files(
  'baseline.c',
  'catalog.c',
  'fixtures.c',
  'gate.c',
  'hostile.c',
  'jail_checks.c',
  'probe.c',
  'report.c',
  'scan.c',
)
