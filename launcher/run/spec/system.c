/* What every sandbox shows of the machine, and where it has the view. */
#include "run/spec/parts.h"

#include "lib/file.h"
#include "lib/path.h"

#include <glob.h>

/* D-Bus and browsers want one, and the host's would identify the machine. */
#define MACHINE_ID "67796d2073616e64626f780000000000"

enum {
    MAX_HOSTS_SIZE = 16 << 20
};

/* PROGRAMS and SETTINGS hold patterns for glob(). */
static const char *const PROGRAMS[] = {
    "/{usr,bin,sbin,lib,lib32,lib64,libx32}",
    "/{nix/store,gnu/store,run/current-system,etc/static}",
    "/etc/{alternatives,ld.so.cache,ld.so.conf,ld.so.conf.d}",
    "/etc/localtime",
};

/* /etc/ssl and /etc/pki also hold private keys, so they come in by parts. */
static const char *const SETTINGS[] = {
    "/etc/{os-release,debian_version,{lsb,redhat,fedora,arch}-release}",
    "/etc/{timezone,locale.alias,locale.conf}",
    "/etc/{nsswitch.conf,host.conf,gai.conf,protocols,services,networks,rpc,netconfig}",
    "/etc/ssl/{certs,cert.pem,ca-bundle.pem,openssl.cnf}",
    "/etc/pki/{ca-trust,java,tls/certs,tls/cert.pem,tls/openssl.cnf}",
    "/etc/{ca-certificates,crypto-policies,gnutls/config}",
    "/etc/{terminfo,inputrc,shells,fonts,magic,mime.types,manpath.config,groff}",
    "/etc/{java,java-*,perl,python3*,maven/m2.conf,maven/logging}",
    "/etc/{R,clang,dotnet,fpc*.cfg,gnucobol,mono,ocamlfind.conf*,php,php.d,sgml,texmf,xml}",
    "/etc/{dpkg/origins,erlang,gdb,postgresql-common,ghostscript,ImageMagick-[67],papersize}",
    "/etc/{chromium.d,chromium/master_preferences,chromium-browser,firefox,firefox-esr}",
    "/etc/{glvnd,vulkan,OpenCL,emacs,nanorc,vim,vimrc}",
    /* Debian keeps parts of these languages and tools here, and /usr has symlinks to them. */
    "/var/{cache/fontconfig,lib/{dpkg,gems,ghc,texmf,ghostscript}}",
    /*
     * Runtimes size their thread pools and heaps by these. The rest of /sys identifies the machine.
     */
    "/sys/{devices/system/{cpu,node},kernel/mm/{hugepages,transparent_hugepage}}",
};

static void expose_matches(struct sandbox_spec *spec, const char *pattern)
{
    glob_t found = {0};

    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            spec_expose_installed(spec, MOUNT_BIND_RO, found.gl_pathv[i]);
    }
    globfree(&found);
}

/* ttyname() looks for the terminal in /dev, and the host's /dev/pts is out of sight. */
static void add_console(struct sandbox_spec *spec)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        const char *terminal = ttyname(fd);
        if (terminal) {
            spec_mount(spec, MOUNT_DEVICE, terminal, "/dev/console");
            return;
        }
    }
}

static void add_devices(struct sandbox_spec *spec)
{
    static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                          "/dev/random", "/dev/urandom", "/dev/tty"};

    for (size_t i = 0; i < LENGTH(devices); i++)
        spec_expose_installed(spec, MOUNT_DEVICE, devices[i]);
    add_console(spec);
    spec_mount(spec, MOUNT_DEVPTS, NULL, "/dev/pts");
    spec_mount(spec, MOUNT_SYMLINK, "/dev/pts/ptmx", "/dev/ptmx");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/fd", "/dev/fd");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/fd/0", "/dev/stdin");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/fd/1", "/dev/stdout");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/fd/2", "/dev/stderr");
}

static void add_hosts_file(struct sandbox_spec *spec)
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
        expose_matches(spec, PROGRAMS[i]);
}

void spec_add_system(struct sandbox_spec *spec)
{
    static const char *const temporary[] = {"/tmp", "/var/tmp", "/run", "/dev/shm"};

    for (size_t i = 0; i < LENGTH(temporary); i++)
        spec_mount(spec, MOUNT_TMPFS, NULL, temporary[i]);
    add_hosts_file(spec);
    /* An image brings the rest. */
    if (spec->caps.has_image)
        return;
    if (spec->host_network)
        spec_expose_installed(spec, MOUNT_BIND_RO, "/etc/resolv.conf");
    spec_add_programs(spec);
    for (size_t i = 0; i < LENGTH(SETTINGS); i++)
        expose_matches(spec, SETTINGS[i]);
    spec_mount(spec, MOUNT_DATA_RO, SANDBOX_HOSTNAME "\n", "/etc/hostname");
    spec_mount(spec, MOUNT_DATA_RO, MACHINE_ID "\n", "/etc/machine-id");
    spec_mount(spec, MOUNT_PROC, NULL, "/proc");
    spec_mount(spec, MOUNT_SYMLINK, "/proc/self/mounts", "/etc/mtab");
    add_devices(spec);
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
