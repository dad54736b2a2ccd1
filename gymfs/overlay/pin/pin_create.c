/* Making a pin: the work tree first, then its git directories, all as of one moment. */
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "overlay/pin/pin_internal.h"

#include <fcntl.h>

enum {
    MAX_TRIES = 20,
    RETRY_MS = 100,
};

/* An overlay that only reads the project, and the pin that is being made of it. */
struct pin_draft {
    struct session session;
    struct overlay *overlay;
    struct pin *pin;
};

static void draft_clear(struct pin_draft *draft)
{
    pin_free(&draft->pin);
    overlay_close(&draft->overlay);
}

/* The session's settings decide what is hidden, in a git directory outside the project too. */
static int draft_begin(struct pin_draft *draft, const struct session *session, char *project,
                       const char *name)
{
    draft->session = *session;
    draft->session.project = project;
    int r = overlay_open(&draft->session, OVERLAY_READ, &draft->overlay);
    if (r != 0)
        return r;
    int dir_fd = checked(openat(session->dir_fd, PIN_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    draft->pin = pin_new(draft->overlay, session->dir, name, dir_fd);
    return dir_fd < 0 ? dir_fd : 0;
}

/* Adds the repository's git directories, if they lie in the project of `pin`. */
static int add_repository_to(struct pin *pin, struct pin_repository *repository)
{
    const char *project = repository->overlay->session->project;
    AUTO_FREE char *common_dir = path_from(project, repository->common_dir);
    AUTO_FREE char *git_dir = path_from(project, repository->git_dir);
    const char *common = path_beneath(common_dir, pin->overlay->session->project);
    const char *own = path_beneath(git_dir, pin->overlay->session->project);

    if (!common || !own || *repository->links)
        return 0;
    int r = pin_add_git_dir(pin, common);
    if (r == 0 && strcmp(own, common) != 0)
        r = pin_add_git_dir(pin, own);
    r = r ?: pin_add_objects(pin, common, own);
    if (r < 0)
        return r;
    AUTO_FREE char *objects = path_join(common, "objects/");
    AUTO_FREE char *links = pin_link_path(pin, objects);
    free(repository->links);
    repository->links = xstrdup(path_relative(links, pin->session_dir));
    return 0;
}

static int add_git_dirs(struct pin *to, const struct pin *of)
{
    VEC_EACH (struct pin_repository *, repository, &of->repositories) {
        int r = add_repository_to(to, repository);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Changes whenever git moves HEAD or a ref, or writes the index. 0 while it is at that. */
static uint64_t state_of(const char *git_dir)
{
    AUTO_FREE char *lock = path_join(git_dir, "index.lock");

    if (access(lock, F_OK) == 0)
        return 0;
    return git_dir_version(git_dir, WORDS("HEAD", "index", "logs/HEAD", "packed-refs", "reftable"));
}

static int make_empty_dir(const struct session *session)
{
    remove_tree(session->dir_fd, PIN_NAME);
    remove_tree(session->dir_fd, PIN_LINKS_DIR);
    return checked(mkdirat(session->dir_fd, PIN_NAME, 0700));
}

/* -EAGAIN if the user's git was at work meanwhile, unless this `is_last`. */
static int try_to_pin(const struct session *session, const char *git_dir, bool is_last)
{
    AUTO(draft_clear) struct pin_draft project = {0};
    AUTO(draft_clear) struct pin_draft external = {0};
    unsigned mark = io_error_seq();
    uint64_t state = state_of(git_dir);

    if (!state && !is_last)
        return -EAGAIN;
    int r =
        make_empty_dir(session) ?: draft_begin(&project, session, session->project, PROJECT_PIN);
    if (r == 0)
        r = pin_add_work_tree(project.pin) ?: add_git_dirs(project.pin, project.pin);
    if (r != 0)
        return r;
    char *common_dir = project.pin->repositories.items[0]->common_dir;
    if (*common_dir == '/')
        r = draft_begin(&external, session, common_dir, GITDIR_PIN)
                ?: add_git_dirs(external.pin, project.pin);
    if (r < 0 || (r = io_error_since(mark)) < 0)
        return r;
    if (state != state_of(git_dir) && !is_last)
        return -EAGAIN;
    return (external.pin ? pin_store(external.pin) : 0) ?: pin_store(project.pin);
}

int pin_create(struct session *session)
{
    AUTO_FREE char *top = work_tree_around(session->project);
    AUTO_FREE char *git_dir =
        top ? repository_ask_path(top, WORDS("rev-parse", "--git-dir")) : NULL;
    int r = -EAGAIN;

    if (!git_dir && !signals_waiting())
        return fail(-ENOENT,
                    top ? "git does not accept the repository of %s (`git status` says "
                          "why), so it cannot be pinned"
                        : "%s is in no git repository, so it cannot be pinned; leave out "
                          "--pin",
                    session->project);
    for (int tries = 1; r == -EAGAIN && tries <= MAX_TRIES && !signals_waiting(); tries++) {
        if (tries > 1)
            usleep(RETRY_MS * 1000);
        r = try_to_pin(session, git_dir, tries == MAX_TRIES);
    }
    /* Ctrl-C ends our git too, whose missing answer would pass for an empty one. */
    if (signals_waiting())
        r = -EINTR;
    if (r == 0)
        return 0;
    remove_tree(session->dir_fd, PIN_NAME);
    remove_tree(session->dir_fd, PIN_LINKS_DIR);
    return fail_errno(r, "cannot pin %s in session %s", session->project, session->name);
}
