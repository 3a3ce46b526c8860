sources = files(
  'commits.c',
  'copies.c',
  'git_config.c',
  'jails.c',
  'list.c',
  'place.c',
  'settle.c',
  'tips.c',
  'verdict.c',
)
