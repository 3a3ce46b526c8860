sources = files(
  'changes.c',
  'diagnose.c',
  'events.c',
  'guards.c',
  'joined.c',
  'keeper_messages.c',
  'nested.c',
  'sandbox.c',
  'start.c',
  'traffic.c',
  'watch.c',
)
