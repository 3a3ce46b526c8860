sources = files(
  'call.c',
  'monitor.c',
  'protocol.c',
  'questions.c',
  'results.c',
  'rpc.c',
  'server.c',
  'tools.c',
)
