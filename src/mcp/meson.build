sources = files(
  'call.c',
  'server.c',
  'tools.c',
)
