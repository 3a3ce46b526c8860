sources = files(
  'git_runs.c',
  'host_runs.c',
  'trust.c',
)
