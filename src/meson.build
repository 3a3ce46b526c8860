# One library a folder. Each may use only those that it lists, all of which stand above it.
include = include_directories('.')

layers = {
  'base': {
    'files': ['arena', 'buffer', 'error', 'file', 'host', 'ini', 'json', 'path', 'text', 'units', 'utf8'],
    'uses': [],
    'libraries': libraries['json-c'],
  },
  'seccomp': {
    'files': ['compile', 'evaluate', 'floor', 'policy'],
    'uses': ['base'],
    'libraries': libraries['libseccomp'],
  },
  'spec': {
    'files': ['config', 'flags', 'options', 'profile', 'spec', 'table'],
    'uses': ['base'],
  },
  'output': {
    'files': ['cut', 'pipeline', 'vector'],
    'uses': ['base'],
  },
  'audit': {
    'files': ['query', 'schema', 'sql', 'store'],
    'uses': ['base'],
    'libraries': libraries['sqlite3'] + libraries['libmd'] + [libm],
  },
  'plan': {
    'files': ['environment', 'hidden', 'order', 'plan', 'shown', 'skeleton', 'syscalls'],
    'uses': ['base', 'seccomp', 'spec'],
  },
  'limits': {
    'files': ['census', 'cgroup', 'find', 'limits', 'scope', 'slots', 'watchdog'],
    'uses': ['base', 'spec'],
    'libraries': libraries['libcgroup'] + [sd_bus_headers, dependency('dl')],
  },
  'jail': {
    'files': ['channel', 'command', 'identity', 'init', 'landlock', 'reaper', 'root'],
    'uses': ['base', 'plan'],
    'libraries': libraries['libcap'],
  },
  'run': {
    'files': ['brief', 'failure', 'input', 'judge', 'notify', 'result', 'run', 'signals', 'stream', 'watch'],
    'uses': ['audit', 'base', 'jail', 'limits', 'output', 'plan', 'spec'],
  },
  'cli': {
    'files': ['arguments', 'audit', 'doctor', 'dry_run', 'print', 'run'],
    'uses': ['base', 'jail', 'run', 'spec'],
  },
}

layer = {}
foreach name, parts : layers
  sources = []
  foreach file : parts['files']
    sources += name / file + '.c'
  endforeach
  uses = parts.get('libraries', [])
  foreach used : parts['uses']
    uses += layer[used]
  endforeach

  if name == 'spec'
    precompile = executable('precompile', 'seccomp/precompile.c', dependencies: layer['seccomp'])
    filters = []
    foreach policy : builtin_policies
      source = files('../policies/seccomp' / policy + '.json')
      builtin_texts += source
      filters += custom_target(output: policy + '.bpf', input: source,
        command: [precompile, '@INPUT@'], capture: true)
    endforeach
    sources += custom_target(output: 'builtin.c', input: builtin_texts + filters,
      command: [find_program('spec/embed.py'), '@OUTPUT@', meson.project_source_root(), '@INPUT@'])
  endif

  library = static_library(name, sources, include_directories: include, dependencies: uses,
    pic: true)
  layer += {name: declare_dependency(link_with: library, include_directories: include, dependencies: uses)}
endforeach

tsjail = executable('tsjail', 'cli/main.c', dependencies: layer['cli'], install: true)
