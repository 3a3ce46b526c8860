sources = files(
  'brief.c',
  'failure.c',
  'input.c',
  'judge.c',
  'notify.c',
  'result.c',
  'run.c',
  'signals.c',
  'stream.c',
  'watch.c',
)
