#include "run/backend/container/engine.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/str.h"

#include <stdio.h>
#include <sys/wait.h>

#define ID_FILE "container"
#define LOCAL_SCHEME "unix://"

enum {
    MAX_ID_FILE_SIZE = 4096
};

struct engine_answer {
    int status; /* the exit status, or a negative errno */
    char *output;
    char *errors;
};

#define AUTO_ANSWER AUTO(answer_clear)

/* What speaks against the engines that were tried. */
struct engine_search {
    const char *image;
    struct buf problems;
    const char *lacks_image; /* the name of the first that works */
};

static void answer_clear(struct engine_answer *answer)
{
    free(answer->output);
    free(answer->errors);
}

const char *engine_name(const struct engine *engine)
{
    return engine->kind == ENGINE_PODMAN ? "podman" : "docker";
}

bool engine_is_rootful(const struct engine *engine)
{
    return engine->kind == ENGINE_DOCKER && !engine->rootless && geteuid() != 0;
}

bool engine_has_own_mounts(const struct engine *engine)
{
    return engine->kind == ENGINE_PODMAN && engine->rootless;
}

void engine_clear(struct engine *engine)
{
    vec_free_items(&engine->image_volumes);
}

/* Podman leaves processes behind, which must not hold the project. */
pid_t engine_start(const struct engine *engine, const char *const *args, const int streams[3])
{
    AUTO_OWNED struct strvec argv = {0};

    /* The first option holds the program to the checked engine, whatever its settings say. */
    vec_push(&argv, xstrdup(engine_name(engine)));
    if (engine->kind == ENGINE_PODMAN)
        vec_push(&argv, xstrdup("--remote=false"));
    else if (*engine->socket)
        vec_push(&argv, xasprintf("--host=%s", engine->socket));
    argv_add(&argv, args);
    return process_start(&(struct spawn_options){
        .argv = WORDS_OF(&argv),
        .dir = "/",
        .fds = {streams[0], streams[1], streams[2]},
        /* Only `run` outlasts the start, after which the terminal's signals are the command's. */
        .detached = strcmp(*args, "run") == 0,
    });
}

char *engine_output(int fd)
{
    AUTO_BUF struct buf text = {0};

    read_back(fd, &text);
    while (text.length > 0 && text.data[text.length - 1] == '\n')
        text.length--;
    return xstrndup(text.data ?: "", text.length);
}

static struct engine_answer ask(const struct engine *engine, const char *const *args)
{
    AUTO_CLOSE int output = memory_file(NULL, 0);
    AUTO_CLOSE int errors = memory_file(NULL, 0);
    pid_t pid = engine_start(engine, args, (int[]){-1, output, errors});
    int status = pid < 0 ? pid : process_wait(pid);

    return (struct engine_answer){status, engine_output(output), engine_output(errors)};
}

static bool reject(struct engine_search *search, const struct engine *engine, const char *problem)
{
    buf_printf(&search->problems, "\n  %s: %s", engine_name(engine), problem);
    return false;
}

static bool reject_for(struct engine_search *search, const struct engine *engine,
                       const struct engine_answer *answer)
{
    if (answer->status == -ENOENT)
        return reject(search, engine, "it is not installed");
    if (answer->status < 0)
        return reject(search, engine, strerror(-answer->status));
    return reject(search, engine, *answer->errors ? answer->errors : "no engine answers");
}

static void take_variables(const json_t *variables, struct sandbox_spec *spec)
{
    spec_set_env(spec, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    spec_set_env(spec, "LANG", "C.UTF-8");
    JSON_EACH (entry, variables) {
        if (json_is_string(entry))
            spec_put_env(spec, json_string_value(entry));
    }
}

static void take_volumes(json_t *volumes, struct engine *engine)
{
    JSON_EACH_KEY (path, volumes) {
        AUTO_FREE char *dir = xasprintf("/%s", path + strspn(path, "/"));
        while (ends_with(dir, "/"))
            dir[strlen(dir) - 1] = '\0';
        if (*dir)
            vec_push(&engine->image_volumes, TAKE_PTR(dir));
    }
}

static bool take_image(const struct engine_search *search, struct engine *engine,
                       struct sandbox_spec *spec)
{
    AUTO_ANSWER struct engine_answer found =
        ask(engine, WORDS("image", "inspect", "--", search->image));
    AUTO_JSON json_t *images = json_loads(found.output, 0, NULL);
    const json_t *image = json_array_get(images, 0);
    const json_t *config = json_object_get(image, "Config");
    const char *id = json_string_at(image, "Id");

    if (found.status != 0 || !id)
        return false;
    snprintf(engine->image, sizeof engine->image, "%s", id);
    take_variables(json_object_get(config, "Env"), spec);
    /* Podman can be told to ignore an image's volumes. */
    if (engine->kind == ENGINE_DOCKER)
        take_volumes(json_object_get(config, "Volumes"), engine);
    return true;
}

/* Each call is slow, so only a failure gets the second one, which tells its cause. */
static bool try_podman(struct engine_search *search, struct engine *engine,
                       struct sandbox_spec *spec)
{
    *engine = (struct engine){.kind = ENGINE_PODMAN, .rootless = geteuid() != 0};
    if (take_image(search, engine, spec))
        return true;
    AUTO_ANSWER struct engine_answer exists =
        ask(engine, WORDS("image", "exists", "--", search->image));
    if (exists.status != 0 && exists.status != 1)
        return reject_for(search, engine, &exists);
    search->lacks_image = engine_name(engine);
    return false;
}

static bool try_docker(struct engine_search *search, struct engine *engine,
                       struct sandbox_spec *spec)
{
    *engine = (struct engine){.kind = ENGINE_DOCKER};

    /* This asks no engine: a remote one is to learn nothing of this run. */
    AUTO_ANSWER struct engine_answer context =
        ask(engine, WORDS("context", "inspect", "--format", "{{.Endpoints.docker.Host}}"));
    const char *host = env_get("DOCKER_HOST") ?: context.output;
    if (context.status != 0)
        return reject_for(search, engine, &context);
    if (!starts_with(host, LOCAL_SCHEME) || strlen(host) >= sizeof engine->socket)
        return reject(search, engine,
                      "it points at a remote engine, which cannot see this machine's files. Unset "
                      "DOCKER_HOST, or run: docker context use default");
    snprintf(engine->socket, sizeof engine->socket, "%s", host);

    AUTO_ANSWER struct engine_answer info = ask(
        engine, WORDS("info", "--format",
                      "{{.OSType}} {{.OperatingSystem}} {{.SecurityOptions}} {{.DockerRootDir}}"));
    if (info.status != 0 || !starts_with(info.output, "linux "))
        return reject_for(search, engine, &info);
    if (strstr(info.output, "Docker Desktop"))
        return reject(search, engine,
                      "Docker Desktop runs its engine in a virtual machine, which cannot see the "
                      "view. With Docker Engine installed, run: docker context use default");
    engine->rootless = strstr(info.output, "name=rootless") != NULL;
    engine->is_snap = strstr(info.output, " /var/snap/") != NULL;

    if (take_image(search, engine, spec))
        return true;
    search->lacks_image = search->lacks_image ?: engine_name(engine);
    return false;
}

int engine_choose(const char *image, struct engine *engine, struct sandbox_spec *spec)
{
    struct engine_search search = {.image = image};
    bool is_found = try_podman(&search, engine, spec) || try_docker(&search, engine, spec);
    AUTO_FREE char *problems = buf_take(&search.problems);
    AUTO_FREE char *word = quote_shell(image);

    /* Rootless Docker has no number for the user but 0. */
    if (engine->kind == ENGINE_DOCKER && engine->rootless)
        spec->uid = spec->gid = 0;
    if (is_found)
        return 0;
    if (search.lacks_image)
        return fail(-ENOENT,
                    "%s does not have the image %s, and gym pulls none. --image chooses another, "
                    "and this fetches it:\n  %s pull %s",
                    search.lacks_image, word, search.lacks_image, word);
    return fail(-ENOENT,
                "the mode docker needs Podman or Docker on this machine.%s\n"
                "Install podman or start Docker's engine; --mode process needs neither.",
                problems);
}

/* The file has the container's name on one line, and then Docker's socket. */
int engine_save_id(const struct engine *engine, const char *name, int dir_fd)
{
    AUTO_FREE char *text = xasprintf("%s\n%s", name, engine->socket);

    return replace_file(dir_fd, ID_FILE, text, strlen(text), false);
}

void engine_drop_id(int dir_fd)
{
    unlinkat(dir_fd, ID_FILE, 0);
}

void engine_remove_saved(int dir_fd)
{
    AUTO_BUF struct buf text = {0};

    if (read_file(dir_fd, ID_FILE, MAX_ID_FILE_SIZE, &text) < 0 || text.length == 0)
        return;
    char *socket = text.data;
    const char *name = strsep(&socket, "\n");
    if (!socket || !starts_with(name, "gym-") || (*socket && !starts_with(socket, LOCAL_SCHEME)))
        return;
    struct engine engine = {.kind = *socket ? ENGINE_DOCKER : ENGINE_PODMAN};
    snprintf(engine.socket, sizeof engine.socket, "%s", socket);
    /* Podman's rm would first wait ten seconds for the container to stop. */
    AUTO_ANSWER struct engine_answer killed = ask(&engine, WORDS("kill", name));
    AUTO_ANSWER struct engine_answer removed =
        ask(&engine, WORDS("rm", "--force", "--volumes", name));
    engine_drop_id(dir_fd);
}
