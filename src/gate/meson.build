sources = files(
  'baseline.c',
  'catalog.c',
  'conveniences.c',
  'exposure.c',
  'fixtures.c',
  'gate.c',
  'hostile.c',
  'jail_checks.c',
  'order.c',
  'probe.c',
  'report.c',
  'scan.c',
)
