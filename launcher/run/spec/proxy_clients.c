/* Leads the programs that ignore the proxy variables to the proxy: the JVM, and Node's fetch. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "run/spec/node_proxy_text.h"
#include "run/spec/parts.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>

#define NODE_PRELOAD SANDBOX_GYM_DIR "/node-proxy.cjs"
#define JAVA_OWN_HOSTS "localhost|*.localhost|127.*|[::1]|0.0.0.0|" SANDBOX_HOSTNAME
#define JAVA_DEFAULTS "/{conf,lib,jre/lib,../lib/jvm/conf,lib/jvm/conf}/net.properties"

enum {
    MAX_FILE_SIZE = 1 << 20
};

static const char *const JAVA_HOMES[] = {
    "/usr/lib{,64}/jvm/*",
    "~/{.sdkman/candidates/java,.jdks,.gradle/jdks,.asdf/installs/java}/*",
    "~/.local/share/mise/installs/java/*",
};

/* What the user has passed on stays, and the later of two options wins. */
static void append_options(struct sandbox_spec *spec, const char *name, const char *options)
{
    const char *old = env_find(&spec->env, name) ?: "";
    AUTO_FREE char *value = xasprintf("%s%s%s", old, *old ? " " : "", options);

    spec_set_env(spec, name, value);
}

/* Each of the JVM's properties for the proxy, between `before` and `after`. */
static char *java_properties(const struct sandbox_spec *spec, const char *before, const char *after)
{
    struct buf text = {0};

    for (const char *const *scheme = (const char *const[]){"http", "https", NULL}; *scheme;
         scheme++)
        buf_printf(&text, "%s%s.proxyHost=127.0.0.1%s%s%s.proxyPort=%u%s", before, *scheme, after,
                   before, *scheme, net_policy_proxy_port(&spec->net), after);
    return buf_take(&text);
}

static void amend_java_defaults(struct sandbox_spec *spec, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    const struct mount *holder = real ? spec_mount_holding(spec, real) : NULL;
    AUTO_FREE char *properties = java_properties(spec, "", "\n");
    AUTO_BUF struct buf text = {0};

    if (!holder || holder->kind != MOUNT_BIND_RO || strcmp(holder->source, holder->target) != 0 ||
        read_path(real, MAX_FILE_SIZE, &text) < 0)
        return;
    buf_printf(&text, "\n%shttp.nonProxyHosts=" JAVA_OWN_HOSTS "\n", properties);
    spec_mount(spec, MOUNT_DATA_RO, text.data, real);
}

static void amend_java_homes(struct sandbox_spec *spec, const char *homes)
{
    AUTO_FREE char *pattern = xasprintf("%s" JAVA_DEFAULTS, homes);
    glob_t found = {0};

    if (glob(pattern, GLOB_BRACE | GLOB_TILDE, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            amend_java_defaults(spec, found.gl_pathv[i]);
    }
    globfree(&found);
}

/*
 * JAVA_TOOL_OPTIONS would make every JVM print a line. So the proxy goes into the defaults of each
 * JDK that the sandbox shows, and into the variables of the build tools, whatever JDK they use.
 */
static void add_java(struct sandbox_spec *spec)
{
    AUTO_FREE char *options = java_properties(spec, "-D", " ");
    AUTO_FREE char *for_maven =
        xasprintf("%s-Daether.connector.http.useSystemProperties=true", options);
    AUTO_FREE char *spelled = program_find("java");
    AUTO_FREE char *java = spelled ? realpath(spelled, NULL) : NULL;

    options[strlen(options) - 1] = '\0';
    append_options(spec, "MAVEN_OPTS", for_maven);
    append_options(spec, "GRADLE_OPTS", options);
    if (spec->caps.has_image)
        return;
    for (size_t i = 0; i < LENGTH(JAVA_HOMES); i++)
        amend_java_homes(spec, JAVA_HOMES[i]);
    if (env_get("JAVA_HOME"))
        amend_java_homes(spec, env_get("JAVA_HOME"));
    if (java) {
        AUTO_FREE char *home = path_normalize(java, "../..");
        amend_java_homes(spec, home);
    }
}

static long node_version_part(const struct buf *header, const char *definition)
{
    const char *found = strstr(header->data, definition);

    return found ? strtol(found + strlen(definition), NULL, 10) : 0;
}

/* Running Node for its version would slow every start, so this reads the header beside it. */
static bool node_knows_proxy(void)
{
    AUTO_FREE char *spelled = program_find("node");
    AUTO_FREE char *node = spelled ? realpath(spelled, NULL) : NULL;
    AUTO_FREE char *path = node ? path_normalize(node, "../../include/node/node_version.h") : NULL;
    AUTO_BUF struct buf header = {0};

    if (!path || read_path(path, MAX_FILE_SIZE, &header) < 0 || header.length == 0)
        return false;
    long major = node_version_part(&header, "#define NODE_MAJOR_VERSION ");
    long minor = node_version_part(&header, "#define NODE_MINOR_VERSION ");
    return major >= 24 || (major == 22 && minor >= 21);
}

static bool names_permission_flag(const char *text)
{
    return text && strstr(text, "--experimental-permission");
}

/* Node's permission model refuses to read a preload, and the program would not start at all. */
static bool uses_node_permissions(const struct sandbox_spec *spec)
{
    AUTO_CLOSE int dir_fd = open(spec->start_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf package = {0};

    VEC_EACH (const char *, argument, &spec->argv) {
        if (names_permission_flag(argument))
            return true;
    }
    return names_permission_flag(env_find(&spec->env, "NODE_OPTIONS")) ||
           (read_file(dir_fd, "package.json", MAX_FILE_SIZE, &package) == 0 &&
            names_permission_flag(package.data));
}

static void add_node(struct sandbox_spec *spec)
{
    if (strcmp(env_find(&spec->env, "NODE_USE_ENV_PROXY") ?: "", "1") != 0 ||
        (!spec->caps.has_image && node_knows_proxy()) || uses_node_permissions(spec))
        return;
    spec_mount(spec, MOUNT_DATA_RO, NODE_PROXY_TEXT, NODE_PRELOAD);
    append_options(spec, "NODE_OPTIONS", "--require " NODE_PRELOAD);
}

void spec_add_proxy(struct sandbox_spec *spec)
{
    AUTO_OWNED struct strvec entries = {0};

    if (spec->net.host_proxy_port)
        add_node(spec);
    if (spec->host_network)
        return;
    net_policy_variables(&spec->net, &entries);
    VEC_EACH (const char *, entry, &entries)
        spec_put_env(spec, entry);
    add_java(spec);
    add_node(spec);
}
