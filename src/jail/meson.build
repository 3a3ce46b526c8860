sources = files(
  'channel.c',
  'command.c',
  'doors.c',
  'identity.c',
  'init.c',
  'landlock.c',
  'network.c',
  'overlay.c',
  'reaper.c',
  'root.c',
  'terminal.c',
)
