sources = files(
  'channel.c',
  'command.c',
  'identity.c',
  'init.c',
  'landlock.c',
  'reaper.c',
  'root.c',
)
