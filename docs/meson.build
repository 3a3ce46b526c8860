reference = find_program('reference.py')
data = get_option('datadir')

foreach form, place : {
  'bash': ['tsjail', 'bash-completion/completions'],
  'zsh': ['_tsjail', get_option('prefix') == '/usr' ? 'zsh/vendor-completions' : 'zsh/site-functions'],
  'fish': ['tsjail.fish', 'fish/vendor_completions.d'],
}
  custom_target(form, output: place[0], command: [reference, tsjail, form], capture: true,
    install: true, install_dir: data / place[1])
endforeach

scdoc = find_program('scdoc', required: false)
if scdoc.found()
  page = custom_target(output: 'tsjail.1.scd', command: [reference, tsjail, 'man'], capture: true)
  foreach name, source : {
    'tsjail.1': page, 'tsjail-sh.1': files('tsjail-sh.1.scd'), 'tsjail-scope.8': files('tsjail-scope.8.scd'),
    'tsjail-tls.8': files('tsjail-tls.8.scd'),
  }
    custom_target(input: source, output: name, command: scdoc, feed: true, capture: true,
      install: true, install_dir: get_option('mandir') / 'man' + name.split('.')[1])
  endforeach
endif

install_subdir('.', install_dir: data / 'doc/tsjail/docs', strip_directory: true,
  exclude_files: ['meson.build', 'reference.py', 'tsjail-sh.1.scd', 'tsjail-scope.8.scd', 'tsjail-tls.8.scd'])
install_data('../README.md', '../SECURITY.md', '../CHANGELOG.md', install_dir: data / 'doc/tsjail')
install_data('../policies/apparmor/tsjail', install_dir: data / 'tsjail/apparmor')
install_data('../templates/gitlab.yml', install_dir: data / 'tsjail/templates')
