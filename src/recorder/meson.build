sources = files(
  'answer.c',
  'process.c',
  'recorder.c',
  'watch.c',
)
