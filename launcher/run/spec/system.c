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

static void plan_shown(struct plan *plan, const char *pattern)
{
    glob_t found = {0};

    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            plan_show_installed(plan, MOUNT_READ_ONLY, found.gl_pathv[i]);
    }
    globfree(&found);
}

/* ttyname() looks for the terminal in /dev, and the host's /dev/pts is out of sight. */
static void plan_console(struct plan *plan)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        const char *terminal = ttyname(fd);
        if (terminal) {
            plan_mount(plan, MOUNT_DEVICE, terminal, "/dev/console");
            return;
        }
    }
}

static void plan_devices(struct plan *plan)
{
    static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                          "/dev/random", "/dev/urandom", "/dev/tty"};

    for (size_t i = 0; i < LENGTH(devices); i++)
        plan_show_installed(plan, MOUNT_DEVICE, devices[i]);
    plan_console(plan);
    plan_mount(plan, MOUNT_PTYS, NULL, "/dev/pts");
    plan_mount(plan, MOUNT_LINK, "/dev/pts/ptmx", "/dev/ptmx");
    plan_mount(plan, MOUNT_LINK, "/proc/self/fd", "/dev/fd");
    plan_mount(plan, MOUNT_LINK, "/proc/self/fd/0", "/dev/stdin");
    plan_mount(plan, MOUNT_LINK, "/proc/self/fd/1", "/dev/stdout");
    plan_mount(plan, MOUNT_LINK, "/proc/self/fd/2", "/dev/stderr");
}

static void plan_name_lookup(struct plan *plan)
{
    AUTO_BUF struct buf hosts = {0};

    if (plan->host_network) {
        if (read_path("/etc/hosts", MAX_HOSTS_SIZE, &hosts) == 0)
            buf_add_char(&hosts, '\n');
        else
            buf_clear(&hosts);
    }
    buf_add_string(&hosts, "127.0.0.1 localhost " SANDBOX_HOSTNAME "\n::1 localhost\n");
    plan_mount(plan, MOUNT_TEXT, hosts.data, "/etc/hosts");
}

void plan_programs(struct plan *plan)
{
    for (size_t i = 0; i < LENGTH(PROGRAMS); i++)
        plan_shown(plan, PROGRAMS[i]);
}

void plan_system(struct plan *plan)
{
    static const char *const scratch[] = {"/tmp", "/var/tmp", "/run", "/dev/shm"};

    for (size_t i = 0; i < LENGTH(scratch); i++)
        plan_mount(plan, MOUNT_SCRATCH, NULL, scratch[i]);
    plan_name_lookup(plan);
    /* The rest comes from the image and the engine. */
    if (plan->mode == MODE_DOCKER)
        return;
    if (plan->host_network)
        plan_show_installed(plan, MOUNT_READ_ONLY, "/etc/resolv.conf");
    plan_programs(plan);
    for (size_t i = 0; i < LENGTH(SETTINGS); i++)
        plan_shown(plan, SETTINGS[i]);
    plan_mount(plan, MOUNT_PROC, NULL, "/proc");
    plan_mount(plan, MOUNT_LINK, "/proc/self/mounts", "/etc/mtab");
    plan_devices(plan);
}

void plan_view(struct plan *plan)
{
    plan_mount(plan, MOUNT_VIEW, NULL, plan->project);
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        if (path_is_within(mount->target, "/workspace"))
            return;
    }
    plan_mount(plan, MOUNT_LINK, plan->project, "/workspace");
}
