sources = files(
  'channel.c',
  'command.c',
  'doors.c',
  'identity.c',
  'init.c',
  'landlock.c',
  'overlay.c',
  'reaper.c',
  'root.c',
  'terminal.c',
)
