sources = files(
  'command.c',
  'keeper.c',
  'protocol.c',
  'screen.c',
)
