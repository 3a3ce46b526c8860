project('tsjail', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: [
    'c_std=gnu11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized', 'b_pie=true',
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
  sanitized ? ['-fno-sanitize-recover=all'] : [],
  get_option('optimization') != '0' and not sanitized ? ['-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3'] : [],
  language: 'c',
)
if get_option('link') == 'static'
  add_project_arguments('-DTSJAIL_STATIC', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections', language: 'c')

# Each shared library costs about 0.1 ms on every run, so they are linked in where they can be.
libraries = {}
foreach name, file : {
  'json-c': 'json-c', 'libseccomp': 'seccomp', 'libcap': 'cap', 'libcgroup': 'cgroup',
  'sqlite3': 'sqlite3', 'libmd': 'md', 'zlib': 'z', 'libpcre2-8': 'pcre2-8',
}
  shared = dependency(name)
  archive = cc.find_library(file, static: true, required: false)
  link_in = get_option('link') != 'shared' and archive.found()
  libraries += {name: link_in ? [shared.partial_dependency(compile_args: true), archive] : [shared]}
endforeach
sd_bus_headers = dependency('libsystemd').partial_dependency(compile_args: true)
libm = cc.find_library('m')
fully_static = get_option('link') == 'static'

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
