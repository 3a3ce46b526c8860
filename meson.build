project('tsjail', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: [
    'c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true',
  ],
)

cc = meson.get_compiler('c')
sanitized = get_option('b_sanitize') != 'none'

add_project_arguments(
  '-D_GNU_SOURCE', '-DTSJAIL_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes',
    '-Wwrite-strings', '-Wconversion', '-Wno-sign-conversion', '-Wno-missing-field-initializers',
    '-fstack-protector-strong', '-fstack-clash-protection', '-fcf-protection',
    '-mbranch-protection=standard', '-ffunction-sections', '-fdata-sections',
  ),
  sanitized ? ['-fno-sanitize-recover=all', '-DTSJAIL_SANITIZED'] : [],
  get_option('optimization') != '0' and not sanitized ? ['-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3'] : [],
  language: 'c',
)
add_project_arguments(
  '-DTO_LIBEXEC="@0@"'.format(run_command('realpath', '-ms', '--relative-to', get_option('prefix') / get_option('bindir'),
    get_option('prefix') / get_option('libexecdir'), check: true).stdout().strip()),
  language: 'c',
)
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections',
  cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs'), language: 'c')

# The loader costs a tenth of a launch, so every library that has an archive is linked in.
link_in = get_option('link') != 'shared'
must_link_in = get_option('link') == 'static'
fully_static = link_in and not sanitized and cc.find_library('c', static: true, required: must_link_in).found()
libraries = {}
foreach name, file : {
  'json-c': 'json-c', 'libseccomp': 'seccomp', 'libcap': 'cap', 'libcgroup': 'cgroup',
  'sqlite3': 'sqlite3', 'libmd': 'md', 'zlib': 'z', 'libpcre2-8': 'pcre2-8',
}
  shared = dependency(name)
  archive = cc.find_library(file, static: true, required: must_link_in)
  fully_static = fully_static and archive.found()
  libraries += {name: link_in and archive.found() ? [shared.partial_dependency(compile_args: true), archive] : [shared]}
endforeach
libm = cc.find_library('m')
if fully_static
  add_project_arguments('-DTSJAIL_STATIC', language: 'c')
endif

builtin_texts = files('policies/apparmor/tsjail', 'policies/gate/tools.ini', 'src/mcp/tools.json')
foreach name : ['default', 'strict', 'agent', 'ci']
  builtin_texts += files('profiles' / name + '.ini')
endforeach
foreach name : ['read-only', 'developer']
  builtin_texts += files('policies/commands' / name + '.ini')
endforeach
foreach name : ['secrets', 'injection', 'private-ip', 'ci-commands']
  builtin_texts += files('policies/output' / name + '.ini')
endforeach

subdir('src')
subdir('docs')
if get_option('tests') or get_option('fuzz')
  subdir('tests')
endif
