# One library a folder. Each may use only those that it lists, all of which stand above it.
include = include_directories('.')

layers = {
  'base': {
    'uses': [],
    'libraries': libraries['json-c'] + libraries['libpcre2-8'] + libraries['unistring'] + libraries['libmd'],
  },
  'seccomp': {
    'uses': ['base'],
    'libraries': libraries['libseccomp'],
  },
  'spec': {
    'uses': ['base'],
  },
  'confine': {
    'uses': ['base', 'spec'],
    'libraries': libraries['libcap'],
  },
  'git': {
    'uses': ['base', 'confine'],
    'libraries': libraries['libmd'] + libraries['zlib'],
  },
  'trust': {
    'uses': ['base', 'confine', 'git'],
  },
  'schema': {
    'uses': ['base'],
  },
  'output': {
    'uses': ['base', 'spec'],
  },
  'audit': {
    'uses': ['base'],
    'libraries': libraries['sqlite3'] + libraries['libmd'] + [libm],
  },
  'changes': {
    'uses': ['base', 'confine', 'git', 'trust'],
    'libraries': libraries['libmd'] + libraries['zlib'],
  },
  'stage': {
    'uses': ['base', 'changes', 'confine'],
  },
  'cache': {
    'uses': ['base'],
  },
  'undo': {
    'uses': ['base', 'changes', 'confine', 'git', 'trust'],
    'libraries': [dependency('threads')],
  },
  'held': {
    'uses': ['base', 'changes', 'git', 'undo'],
  },
  'recorder': {
    'uses': ['base', 'changes', 'confine', 'held'],
  },
  'policy': {
    'uses': ['base', 'spec', 'trust'],
  },
  'hosts': {
    'uses': ['base'],
  },
  'grants': {
    'uses': ['base', 'cache', 'git', 'policy', 'seccomp', 'spec', 'trust'],
  },
  'plan': {
    'uses': ['base', 'confine', 'git', 'grants', 'spec'],
  },
  'compare': {
    'uses': ['base', 'grants', 'hosts', 'plan', 'policy', 'seccomp', 'spec', 'trust'],
  },
  'limits': {
    'uses': ['base', 'spec'],
    'libraries': libraries['libcgroup'],
  },
  'scope': {
    'uses': ['base'],
    'libraries': [dependency('libsystemd')],
  },
  'jail': {
    'uses': ['base', 'confine', 'plan'],
    'libraries': libraries['libcap'],
  },
  'net': {
    'uses': ['base', 'confine', 'hosts', 'jail', 'seccomp', 'spec'],
    'libraries': [dependency('threads')],
  },
  'tls': {
    'uses': ['base', 'net'],
    'libraries': [dependency('openssl', version: '>=3'), llhttp],
  },
  'broker': {
    'uses': ['base', 'confine', 'hosts', 'jail', 'net', 'plan'],
  },
  'report': {
    'uses': ['base', 'limits', 'net', 'output', 'plan', 'recorder', 'spec'],
  },
  'sandbox': {
    'uses': ['base', 'broker', 'cache', 'confine', 'git', 'jail', 'limits', 'net', 'plan', 'report', 'stage'],
  },
  'io': {
    'uses': ['audit', 'base', 'confine', 'output', 'schema', 'spec'],
  },
  'job': {
    'uses': ['audit', 'base', 'git', 'io', 'plan', 'policy', 'report', 'sandbox'],
  },
  'run': {
    'uses': ['base', 'changes', 'compare', 'grants', 'job', 'output', 'plan', 'recorder', 'sandbox', 'schema', 'spec', 'trust'],
  },
  'session': {
    'uses': ['base', 'broker', 'compare', 'confine', 'grants', 'run', 'sandbox', 'seccomp'],
  },
  'shell': {
    'uses': ['base', 'compare', 'io', 'output', 'run', 'sandbox', 'spec'],
  },
  'mcp': {
    'uses': ['base', 'compare', 'confine', 'grants', 'limits', 'output', 'plan', 'schema', 'shell', 'spec', 'stage'],
  },
  'harness': {
    'uses': ['base', 'grants', 'spec'],
    'libraries': libraries['libmd'],
  },
  'gate': {
    'uses': ['base', 'compare', 'grants', 'hosts', 'jail', 'net', 'output', 'plan', 'policy', 'run', 'spec'],
  },
  'cli': {
    'uses': ['audit', 'base', 'cache', 'changes', 'confine', 'gate', 'harness', 'held', 'mcp', 'net', 'output', 'plan', 'policy', 'report', 'run', 'seccomp', 'session', 'shell', 'spec', 'stage', 'trust', 'undo'],
  },
}

layer = {}
foreach name, parts : layers
  subdir(name)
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
    foreach policy : ['broker', 'git', 'init', 'mcp', 'parser', 'resolver', 'stage']
      filters += custom_target(output: policy + '.bpf',
        input: '../policies/processes' / policy + '.json', command: [precompile, '@INPUT@'], capture: true)
    endforeach
    sources += custom_target(output: 'builtin.c', input: builtin_texts + filters,
      command: [find_program('spec/embed.py'), '@OUTPUT@', meson.project_source_root(), '@INPUT@'])
  endif

  library = static_library(name, sources, include_directories: include, dependencies: uses,
    pic: true)
  layer += {name: declare_dependency(link_with: library, include_directories: include, dependencies: uses)}
endforeach

tsjail = executable('tsjail', 'cli/main.c', dependencies: layer['cli'], install: true,
  link_args: fully_static ? ['-static-pie'] : [])
executable('tsjail-scope', 'scope/main.c', dependencies: layer['scope'], install: true,
  install_dir: get_option('libexecdir'))
executable('tsjail-tls', 'tls/main.c', dependencies: layer['tls'], install: true,
  install_dir: get_option('libexecdir'))
custom_target(output: 'tsjail-sh', command: ['ln', '-sf', 'tsjail', '@OUTPUT@'], depends: tsjail,
  build_by_default: true)
install_symlink('tsjail-sh', pointing_to: 'tsjail', install_dir: get_option('bindir'))
