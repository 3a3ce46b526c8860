sources = files(
  'command.c',
  'identity.c',
  'init.c',
  'landlock.c',
  'listeners.c',
  'network.c',
  'overlay.c',
  'reaper.c',
  'root.c',
  'terminal.c',
)
