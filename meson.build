project('gym', 'c',
  version: '1.0.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DGYM_VERSION="@0@"'.format(meson.project_version()),
  '-include', meson.project_source_root() / 'gymfs/lib/banned.h',
  cc.get_supported_arguments(
    '-Wcast-qual',
    '-Wduplicated-cond',
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wlogical-op',
    '-Wmissing-prototypes',
    '-Wpointer-arith',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-fstack-protector-strong'),
  language: 'c')

archive = dependency('libarchive')
curl = dependency('libcurl', version: '>= 7.81')
fuse = dependency('fuse3', version: '>= 3.14')
inih = dependency('inih')
jansson = dependency('jansson')
ncurses = dependency('ncursesw')
openssl = dependency('openssl', version: '>= 3.0')
pcre2 = dependency('libpcre2-8')
seccomp = dependency('libseccomp')
sqlite = dependency('sqlite3')
threads = dependency('threads')
wslay = cc.find_library('wslay', has_headers: 'wslay/wslay.h')
zlib = dependency('zlib')

subdir('gymfs')
subdir('launcher')
subdir('conf')
subdir('docs')
subdir('tests')
