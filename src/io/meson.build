sources = files(
  'display.c',
  'input.c',
  'output.c',
  'parser.c',
)
