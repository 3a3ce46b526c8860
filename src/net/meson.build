sources = files(
  'binary.c',
  'destination.c',
  'dial.c',
  'http.c',
  'process.c',
  'proxy.c',
  'relay.c',
  'serve.c',
)
