sources = files(
  'change.c',
  'commit.c',
  'content.c',
  'digest.c',
  'hunks.c',
  'journal.c',
  'judge.c',
  'patch.c',
  'sides.c',
  'swap.c',
)
