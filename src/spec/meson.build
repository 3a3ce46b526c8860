sources = files(
  'config.c',
  'flags.c',
  'options.c',
  'profile.c',
  'spec.c',
  'table.c',
)
