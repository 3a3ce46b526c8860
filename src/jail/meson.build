sources = files(
  'channel.c',
  'command.c',
  'identity.c',
  'init.c',
  'landlock.c',
  'overlay.c',
  'reaper.c',
  'root.c',
)
