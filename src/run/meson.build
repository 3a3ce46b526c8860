sources = files(
  'run.c',
  'signals.c',
  'terminal.c',
)
