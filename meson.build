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

# The loader adds a fifth to a launch, so tsjail is static if every library has an archive.
archive_names = {
  'json-c': 'json-c', 'libseccomp': 'seccomp', 'libcap': 'cap', 'libcgroup': 'cgroup',
  'sqlite3': 'sqlite3', 'libmd': 'md', 'zlib': 'z', 'libpcre2-8': 'pcre2-8', 'unistring': 'unistring',
}
must_be_static = get_option('link') == 'static'
fully_static = get_option('link') != 'shared' and not sanitized
fully_static = fully_static and cc.find_library('c', static: true, required: must_be_static).found()
archives = {}
foreach name, file : archive_names
  archives += {name: cc.find_library(file, static: true, required: must_be_static)}
  fully_static = fully_static and archives[name].found()
endforeach

# From version 3, libcgroup's archive defines library_version, as libseccomp's does. It also needs
# libsystemd, which has no archive, for two functions that tsjail never reaches.
# They become aliases of an empty function that every program has.
cgroup_mends = dependency('libcgroup').version().version_compare('<3') ? [] : [
  '-Wl,--allow-multiple-definition,--defsym=cgroup_create_scope=_fini',
  '-Wl,--defsym=cgroup_set_default_scope_opts=_fini',
]
if fully_static and not must_be_static
  fully_static = cc.links('int cgroup_init(void); int main(void) { return cgroup_init(); }',
    args: ['-static-pie'] + cgroup_mends, dependencies: archives['libcgroup'], name: 'static libcgroup')
endif

libraries = {}
foreach name, archive : archives
  shared = name == 'unistring' ? cc.find_library(name) : dependency(name) # it has no pkg-config file
  mends = declare_dependency(link_args: name == 'libcgroup' ? cgroup_mends : [])
  libraries += {name: fully_static ? [shared.partial_dependency(compile_args: true), archive, mends] : [shared]}
endforeach
libm = cc.find_library('m')
if fully_static
  add_project_arguments('-DTSJAIL_STATIC', language: 'c')
endif

# Debian 12 and Ubuntu up to 24.04 have llhttp only as C source, in node-llhttp.
llhttp = dependency('libllhttp', required: false)
if not llhttp.found()
  llhttp_include = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(include_directories: llhttp_include,
    link_with: static_library('llhttp', '/usr/share/llhttp/api.c', '/usr/share/llhttp/http.c', '/usr/share/llhttp/llhttp.c',
      include_directories: llhttp_include, c_args: ['-DLLHTTP_STRICT_MODE=1', '-w'], pic: true))
endif

builtin_texts = files('policies/apparmor/tsjail', 'policies/gate/tools.ini', 'src/mcp/tools.json',
  'src/harness/opencode.js')
foreach name : ['bare', 'default', 'strict', 'agent', 'coding', 'ci', 'claude', 'codex', 'gemini', 'opencode', 'mcp-server']
  builtin_texts += files('profiles' / name + '.ini')
endforeach
foreach name : ['any', 'read-only', 'developer']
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
