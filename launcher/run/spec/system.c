#include "run/spec/system.h"

#include "lib/file.h"
#include "lib/path.h"

#include <glob.h>

enum {
    MAX_HOSTS_SIZE = 16 << 20
};

/* These two hold patterns for glob(). */
static const char *const PROGRAMS[] = {
    "/{usr,bin,sbin,lib,lib32,lib64,libx32}",
    "/{nix/store,gnu/store,run/current-system,etc/static}",
    "/etc/{alternatives,ld.so.cache,ld.so.conf,ld.so.conf.d}",
    "/etc/localtime",
};

/* /etc/ssl and /etc/pki also hold private keys, so they come in by parts. */
static const char *const SETTINGS[] = {
    "/etc/{os-release,debian_version,timezone,locale.alias,locale.conf}",
    "/etc/{nsswitch.conf,host.conf,gai.conf,protocols,services}",
    "/etc/ssl/{certs,cert.pem,ca-bundle.pem,openssl.cnf}",
    "/etc/pki/{ca-trust,java,tls/certs,tls/cert.pem,tls/openssl.cnf}",
    "/etc/{ca-certificates,crypto-policies}",
    "/etc/{terminfo,inputrc,shells,fonts,magic,mime.types,manpath.config,groff}",
    "/etc/{java,java-*,perl,python3*,maven/m2.conf,maven/logging}",
    "/etc/{R,clang,dotnet,fpc*.cfg,gnucobol,mono,ocamlfind.conf*,php,php.d,sgml,texmf,xml}",
};

static void spec_shown(struct sandbox_spec *spec, const char *pattern)
{
    glob_t found = {0};

    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            spec_expose_installed(spec, MOUNT_BIND_RO, found.gl_pathv[i]);
    }
    globfree(&found);
}

/* ttyname() looks for the terminal in /dev, and the host's /dev/pts is out of sight. */
static void spec_console(struct sandbox_spec *spec)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        const char *terminal = ttyname(fd);
        if (terminal) {
            spec_mount(spec, MOUNT_DEVICE, terminal, "/dev/console");
            return;
        }
    }
}

static void spec_devices(struct sandbox_spec *spec)
{
    static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                          "/dev/random", "/dev/urandom", "/dev/tty"};

    for (size_t i = 0; i < LENGTH(devices); i++)
        spec_expose_installed(spec, MOUNT_DEVICE, devices[i]);
    spec_console(spec);
    spec_mount(spec, MOUNT_DEVPTS, NULL, "/dev/pts");
    spec_mount(spec, MOUNT_SYMLINK, "/dev/pts/ptmx", "/dev/ptmx");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/fd", "/dev/fd");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/fd/0", "/dev/stdin");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/fd/1", "/dev/stdout");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/fd/2", "/dev/stderr");
}

static void spec_name_lookup(struct sandbox_spec *spec)
{
    AUTO_BUF struct buf hosts = {0};

    if (spec->host_network) {
        if (read_path("/etc/hosts", MAX_HOSTS_SIZE, &hosts) == 0)
            buf_add_char(&hosts, '\n');
        else
            buf_clear(&hosts);
    }
    buf_add_string(&hosts, "127.0.0.1 localhost " SANDBOX_HOSTNAME "\n::1 localhost\n");
    spec_mount(spec, MOUNT_DATA_RO, hosts.data, "/etc/hosts");
}

void spec_add_programs(struct sandbox_spec *spec)
{
    for (size_t i = 0; i < LENGTH(PROGRAMS); i++)
        spec_shown(spec, PROGRAMS[i]);
}

void spec_add_system(struct sandbox_spec *spec)
{
    static const char *const scratch[] = {"/tmp", "/var/tmp", "/run", "/dev/shm"};

    for (size_t i = 0; i < LENGTH(scratch); i++)
        spec_mount(spec, MOUNT_TMPFS, NULL, scratch[i]);
    spec_name_lookup(spec);
    /* The rest comes from the image and the engine. */
    if (spec->mode == MODE_DOCKER)
        return;
    if (spec->host_network)
        spec_expose_installed(spec, MOUNT_BIND_RO, "/etc/resolv.conf");
    spec_add_programs(spec);
    for (size_t i = 0; i < LENGTH(SETTINGS); i++)
        spec_shown(spec, SETTINGS[i]);
    spec_mount(spec, MOUNT_PROC, NULL, "/proc");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/mounts", "/etc/mtab");
    spec_devices(spec);
}

void spec_add_view(struct sandbox_spec *spec)
{
    spec_mount(spec, MOUNT_VIEW, NULL, spec->project);
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (path_is_within(mount->target, "/workspace"))
            return;
    }
    spec_mount(spec, MOUNT_SYMLINK, spec->project, "/workspace");
}
