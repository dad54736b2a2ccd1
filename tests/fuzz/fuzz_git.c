/*
 * git's files. An input is taken as a config file to censor, and as each file of a repository that
 * a session has made: its index, HEAD, a branch, packed-refs and the logs. It is also taken as a
 * table of refs.
 */
#include "fuzz.h"
#include "git/index.h"
#include "git/objects.h"
#include "git/redact.h"
#include "git/reftable.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/review.h"
#include "review/export/refs.h"
#include "sample_session.h"

#include <fcntl.h>

#define GIT_DIR SAMPLE_SESSION "/upper/.git/"

/* The project has no repository, so there is no git to ask about what these hold. */
static const char *const OTHER_NAMES[] = {
    "HEAD",       "packed-refs",     "refs/heads/main",
    "refs/stash", "logs/refs/stash", "objects/61/61616161616161616161616161616161616161",
    "logs/HEAD",
};

static void check_redacted(const struct buf *input)
{
    AUTO_BUF struct buf text = {0};

    buf_add(&text, input->data, input->length);
    bool had_any = redact_git_file(&text);
    require(text.length == input->length && had_any == !same_bytes(&text, input));
    for (size_t i = 0; i < text.length; i++)
        require((text.data[i] == '\n') == (input->data[i] == '\n'));
    require(!redact_git_file(&text));
}

/* A login is taken out wherever in a file its line stands. */
static void check_login_goes(const struct buf *input)
{
    AUTO_BUF struct buf text = {0};

    buf_add(&text, input->data, input->length);
    buf_add_string(&text, " https://me:marker@example.org/a.git\n");
    require(redact_git_file(&text));
    require(!memmem(text.data + input->length, text.length - input->length, "marker", 6));
}

static void check_reftable(const struct buf *input)
{
    AUTO_REFTABLE struct reftable table = {0};
    AUTO_REFTABLE struct reftable without_logs = {0};
    AUTO_BUF struct buf erased = {0};

    reftable_parse(input, &table);
    VEC_EACH (const struct reftable_record *, ref, &table.refs)
        require(!strchr(ref->name, '\n') && (ref->target || is_object_id(ref->id)));
    VEC_EACH (const struct reftable_record *, entry, &table.logs)
        require(is_object_id(entry->old_id) && is_object_id(entry->id));
    buf_add(&erased, input->data, input->length);
    reftable_erase_logs(&erased);
    reftable_parse(&erased, &without_logs);
    require(erased.length == input->length && without_logs.logs.count == 0);
}

static void count_entry(const struct index_entry *entry, void *count)
{
    require(strlen(entry->path) <= INDEX_MAX_PATH);
    ++*(size_t *)count;
}

static void check_index(const struct buf *input, size_t digits)
{
    AUTO_CLOSE int fd = open(GIT_DIR "index", O_RDONLY | O_CLOEXEC);
    size_t count = 0;
    size_t stated = 0;

    if (index_each(fd, digits, count_entry, &count) < 0)
        return;
    for (size_t at = 8; at < 12; at++)
        stated = stated << 8 | (unsigned char)input->data[at];
    require(count == stated);
}

/* The ids become words of git's command lines and input. */
static void check_refs(struct session *session, struct changeset *changeset)
{
    char dir[] = ".git";
    const struct git_files files = {session, changeset, dir, dir};
    AUTO_REFS struct ref_vec refs = {0};
    AUTO_OWNED struct strvec ids = {0};
    struct head head = {0};

    refs_of_session(&files, &refs);
    VEC_EACH (const struct ref *, ref, &refs) {
        require(starts_with(ref->name, HEADS) || starts_with(ref->name, TAGS));
        require(is_object_id(refs_find(&refs, ref->name)) && !strchr(ref->name, '\n'));
    }
    refs_stashes(&files, &ids);
    if (refs_read_head(&files, &head) == 0 && head.id)
        vec_push(&ids, head.id);
    free(head.branch);
    VEC_EACH (const char *, id, &ids)
        require(is_object_id(id));
}

static void check_waiting(struct session *session, struct changeset *changeset)
{
    struct review review = {.session = session, .changeset = changeset};

    stores_find_pending(&review);
    VEC_EACH (struct pending_ref *, ref, &review.pending_refs) {
        require(strcmp(ref->git_dir, ".git") == 0 && (!*ref->id || is_object_id(ref->id)));
        pending_ref_free(ref);
    }
    vec_clear(&review.pending_refs);
}

/* The repository's files are hard links to one, so that one write fills them. */
static void make_repository(const struct buf *input)
{
    put_bytes(GIT_DIR "index", input);
    for (size_t i = 0; i < LENGTH(OTHER_NAMES); i++) {
        AUTO_FREE char *path = path_join(GIT_DIR, OTHER_NAMES[i]);
        put_bytes(path, &(struct buf){0});
        require(unlink(path) == 0 && link(GIT_DIR "index", path) == 0);
    }
}

void fuzz_one(const struct buf *input)
{
    static struct session *session;
    static struct changeset *changeset;

    if (!session) {
        session = sample_start();
        make_repository(input);
        require(changeset_read(session, &changeset) == 0);
    }
    put_bytes(GIT_DIR "index", input);
    check_redacted(input);
    check_login_goes(input);
    check_reftable(input);
    check_index(input, SHA1_DIGITS);
    check_index(input, SHA256_DIGITS);
    check_refs(session, changeset);
    check_waiting(session, changeset);
}
