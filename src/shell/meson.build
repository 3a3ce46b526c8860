sources = files(
  'job.c',
  'keeper.c',
  'protocol.c',
)
