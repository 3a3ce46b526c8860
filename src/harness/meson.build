sources = files(
  'bypasses.c',
  'check.c',
  'consent.c',
  'hook.c',
  'json_edit.c',
  'outline.c',
  'place.c',
  'probe.c',
  'settings.c',
  'table.c',
  'ticket.c',
  'wrap.c',
)
