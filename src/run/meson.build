sources = files(
  'brief.c',
  'display.c',
  'failure.c',
  'input.c',
  'judge.c',
  'notify.c',
  'output.c',
  'result.c',
  'run.c',
  'signals.c',
  'stream.c',
  'watch.c',
)
