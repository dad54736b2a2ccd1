#include "run/keys/login_file.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/keys/jwt.h"

#include <fcntl.h>

enum {
    MAX_FILE_SIZE = 16 << 20,
    GROWTH = 64 << 10,          /* that new tokens may bring */
    DEFAULT_LIFETIME = 60 * 60, /* of a token whose answer does not say */
    READ_TRIES = 20,
    RETRY_MS = 50,
};

static int read_document(const char *path, json_t **document)
{
    AUTO_BUF struct buf text = {0};
    int r = read_path(path, MAX_FILE_SIZE, &text);

    if (r < 0)
        return r;
    const char *start = text.data ?: "";
    *document = json_loads(start + bom_length(start), 0, NULL);
    return *document ? 0 : -EUCLEAN;
}

static json_t *object_in(json_t *document, const json_t *login)
{
    JSON_EACH (name, json_object_get(login, "at"))
        document = json_object_get(document, json_string_value(name));
    return document;
}

/* The value of the member that `login` names under `key`, or NULL. */
static json_t *member_of(const json_t *object, const json_t *login, const char *key)
{
    return json_object_get(object, json_string_at(login, key));
}

static time_t expiry_of(const json_t *object, const json_t *login, const char *access)
{
    AUTO_JSON json_t *claims = jwt_claims(access);
    const json_t *ms = member_of(object, login, "expires_ms");
    const json_t *seconds = member_of(object, login, "expires_s") ?: json_object_get(claims, "exp");
    double end = json_is_number(ms) ? json_number_value(ms) / 1000 : json_number_value(seconds);

    /* Agents write 0 for a token that has ended, which here would mean that nothing is known. */
    if (json_is_number(ms) && end < 1)
        return 1;
    return end >= 1 && end < UINT32_MAX ? (time_t)end : 0;
}

int login_file_read(const json_t *login, struct login_tokens *tokens)
{
    AUTO_FREE char *path = json_get_text(login, "file");
    AUTO_JSON json_t *document = NULL;
    int r = read_document(path, &document);

    return r < 0 ? r : login_tokens_from(login, document, tokens);
}

int login_tokens_from(const json_t *login, json_t *document, struct login_tokens *tokens)
{
    const json_t *object = object_in(document, login);
    const char *access = json_string_value(member_of(object, login, "access"));
    const char *refresh = json_string_value(member_of(object, login, "refresh"));

    if (!access)
        return -ENOENT;
    *tokens = (struct login_tokens){xstrdup(access), refresh && *refresh ? xstrdup(refresh) : NULL,
                                    expiry_of(object, login, access)};
    return 0;
}

void login_tokens_clear(struct login_tokens *tokens)
{
    free(TAKE_PTR(tokens->access));
    free(TAKE_PTR(tokens->refresh));
}

int login_write_begin(const json_t *login, struct login_write *write)
{
    AUTO_FREE char *named = json_get_text(login, "file");
    struct stat st;

    *write = (struct login_write){realpath(named, NULL), .fd = -1};
    if (!write->path || stat(write->path, &st) < 0)
        return negative_errno();
    write->temporary = xasprintf("%s.gym-new", write->path);
    unlink(write->temporary);
    write->fd = open(write->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (write->fd < 0 || fchmod(write->fd, st.st_mode & ACCESSPERMS) < 0)
        return negative_errno();
    /* root may be working on another user's login, which must stay theirs. */
    if (st.st_uid != geteuid() && fchown(write->fd, st.st_uid, st.st_gid) < 0)
        return negative_errno();
    return -posix_fallocate(write->fd, 0, 2 * st.st_size + GROWTH);
}

static void set_member(json_t *object, const json_t *login, const char *key, json_t *value)
{
    const char *member = json_string_at(login, key);

    if (member && (json_is_number(value) || json_string_length(value) > 0))
        json_object_set(object, member, value);
}

/* Some servers give the number as a text. */
static json_int_t lifetime_of(const json_t *answer)
{
    const char *text = json_string_at(answer, "expires_in");
    double seconds =
        text ? strtod(text, NULL) : json_number_value(json_object_get(answer, "expires_in"));

    return seconds >= 1 && seconds < INT32_MAX ? (json_int_t)seconds : DEFAULT_LIFETIME;
}

bool login_take_answer(const json_t *login, json_t *document, const char *used,
                       const json_t *answer)
{
    json_t *object = object_in(document, login);
    json_int_t end = time(NULL) + lifetime_of(answer);
    AUTO_JSON json_t *seconds = json_integer(end);
    AUTO_JSON json_t *ms = json_integer(end * 1000);

    if (strcmp(json_string_value(member_of(object, login, "refresh")) ?: "", used) != 0)
        return false;
    set_member(object, login, "access", json_object_get(answer, "access_token"));
    set_member(object, login, "refresh", json_object_get(answer, "refresh_token"));
    set_member(object, login, "id", json_object_get(answer, "id_token"));
    set_member(object, login, "expires_s", seconds);
    set_member(object, login, "expires_ms", ms);
    return true;
}

/* A file that is a mount of its own, as in a dev container, cannot be replaced. */
static int write_in_place(const char *path, const char *text)
{
    AUTO_CLOSE int fd = checked(open(path, O_WRONLY | O_CLOEXEC));
    int r = fd < 0 ? fd : pwrite_all(fd, text, strlen(text), 0);

    if (r < 0)
        return r;
    return ftruncate(fd, (off_t)strlen(text)) < 0 ? negative_errno() : checked(fsync(fd));
}

int login_write_finish(const json_t *login, struct login_write *write, const char *used,
                       const json_t *answer)
{
    AUTO_JSON json_t *document = NULL;
    int r = read_document(write->path, &document);

    /* An agent on the host rewrites its file in place, so that can be caught half written. */
    for (int tries = 0; r == -EUCLEAN && tries < READ_TRIES; tries++) {
        usleep(RETRY_MS * 1000);
        r = read_document(write->path, &document);
    }
    if (r < 0 || !login_take_answer(login, document, used, answer))
        return r;

    AUTO_FREE char *text = allocated(json_dumps(document, JSON_INDENT(2)));
    AUTO_FREE char *dir = path_dirname(write->path);
    AUTO_CLOSE int dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    r = pwrite_all(write->fd, text, strlen(text), 0);
    if (r < 0)
        return r;
    if (ftruncate(write->fd, (off_t)strlen(text)) < 0 || fsync(write->fd) < 0)
        return negative_errno();
    if (rename(write->temporary, write->path) < 0)
        return write_in_place(write->path, text);
    return checked(fsync(dir_fd));
}

void login_write_clear(struct login_write *write)
{
    if (write->temporary) {
        unlink(write->temporary);
        close_fd(&write->fd);
    }
    free(TAKE_PTR(write->temporary));
    free(TAKE_PTR(write->path));
}
