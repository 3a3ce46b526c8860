sources = files(
  'export.c',
  'github.c',
  'run.c',
  'signals.c',
  'step_text.c',
  'terminal.c',
  'undo.c',
)
