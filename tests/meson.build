fuzz_targets = static_library('fuzz', 'fuzz/targets.c', 'fuzz/exchange.c', 'fuzz/workspace.c',
  'fuzz/messages.c', dependencies: [layer['cli'], layer['tls']])
if get_option('fuzz')
  executable('fuzz', link_whole: fuzz_targets, link_args: '-fsanitize=fuzzer',
    dependencies: [layer['cli'], layer['tls']])
  subdir_done()
endif

executable('probe', 'helpers/probe.c', dependencies: dependency('libseccomp'),
  override_options: ['b_sanitize=none'])
executable('floor', 'bench/floor.c', link_args: '-static',
  override_options: ['b_sanitize=none', 'b_pie=false'])

executable('tsjail-no-evidence', '../src/cli/main.c', 'bench/no_evidence.c', dependencies: layer['cli'],
  link_args: fully_static ? ['-static-pie'] : [])
executable('pipeline', 'bench/pipeline.c', dependencies: layer['output'])

foreach name : ['base', 'confine', 'cut', 'grants', 'net', 'pipeline', 'plan', 'report', 'rules', 'schema', 'seccomp', 'spec']
  test(name, executable('unit-' + name, 'unit' / name + '.c',
    dependencies: [dependency('cmocka'), layer[name == 'net' ? 'tls' : 'run']]))
endforeach
