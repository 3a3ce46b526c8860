sources = files(
  'call.c',
  'protocol.c',
  'server.c',
  'tools.c',
)
