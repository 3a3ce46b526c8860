sources = files(
  'command.c',
  'fifos.c',
  'keeper.c',
  'protocol.c',
  'screen.c',
)
