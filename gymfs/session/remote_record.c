#include "session/remote_record.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "lib/json.h"
#include "lib/path.h"
#include "lib/random.h"
#include "lib/str.h"

#include <fcntl.h>

#define RECORD_NAME "sandbox.json"
#define NAME_PREFIX "gym-"

enum {
    NAME_BYTES = 8,
    MAX_RECORD_SIZE = 64 << 10,
};

static const char *const STATES[] = {"in use", "ending", "kept", "spent"};

char *remote_name_new(void)
{
    AUTO_FREE char *digits = random_hex(NAME_BYTES);

    return xasprintf(NAME_PREFIX "%s", digits);
}

static bool is_name(const char *text)
{
    const char *digits = text && starts_with(text, NAME_PREFIX) ? text + strlen(NAME_PREFIX) : "";

    return *digits && !digits[strspn(digits, "0123456789abcdef")];
}

static char *records_dir(void)
{
    AUTO_FREE char *state = gym_state_dir();

    return state ? path_join(state, REMOTE_DIR) : NULL;
}

void remote_records_list(struct strvec *names)
{
    AUTO_FREE char *dir = records_dir();

    if (dir)
        list_path(dir, names);
}

char *remote_record_dir(const char *name)
{
    AUTO_FREE char *parent = records_dir();

    return parent && is_name(name) ? path_join(parent, name) : NULL;
}

int remote_record_open_dir(const char *name, bool creates)
{
    AUTO_FREE char *dir = remote_record_dir(name);
    int r = !dir ? -ENOENT : creates ? make_dirs(dir, 0700) : 0;

    return r < 0 ? r : checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static int read_record(int dir_fd, const char *path, struct remote_record *record)
{
    AUTO_BUF struct buf text = {0};
    int r = read_file(dir_fd, path, MAX_RECORD_SIZE, &text);
    AUTO_JSON json_t *object = r < 0 ? NULL : json_loadb(text.data, text.length, 0, NULL);

    if (r < 0)
        return r;
    *record = (struct remote_record){
        .cloud = json_get_text(object, "cloud"),
        .name = json_get_text(object, "name"),
        .id = json_get_text(object, "id"),
        .session_dir = json_get_text(object, "session_dir"),
        .key_check = (uint16_t)json_get_count(object, "key_check"),
        .tried = (time_t)json_get_count(object, "tried"),
    };
    for (enum remote_state state = 0; state < LENGTH(STATES); state++) {
        if (strcmp(json_string_at(object, "state") ?: "", STATES[state]) == 0)
            record->state = state;
    }
    if (record->cloud && is_name(record->name) && record->session_dir)
        return 0;
    remote_record_clear(record);
    return -EUCLEAN;
}

int remote_record_read(const char *name, struct remote_record *record)
{
    AUTO_CLOSE int dir_fd = remote_record_open_dir(name, false);

    return dir_fd < 0 ? dir_fd : read_record(dir_fd, RECORD_NAME, record);
}

int remote_record_of_session(const struct session *session, struct remote_record *record)
{
    return read_record(session->dir_fd, REMOTE_DIR "/" RECORD_NAME, record);
}

static int write_record(int dir_fd, const struct remote_record *record)
{
    AUTO_JSON json_t *object =
        allocated(json_pack("{ss ss ss* ss}", "cloud", record->cloud, "name", record->name, "id",
                            record->id, "state", STATES[record->state]));

    json_set_text(object, "session_dir", record->session_dir);
    json_set_count(object, "key_check", record->key_check);
    json_set_count(object, "tried", (uint64_t)record->tried);
    AUTO_FREE char *text = allocated(json_dumps(object, JSON_INDENT(2)));
    return replace_file(dir_fd, RECORD_NAME, text, strlen(text), true)
               ?: sync_dir_and_parents(dir_fd);
}

static int open_in_session(const struct session *session)
{
    return open_beneath(session->dir_fd, REMOTE_DIR, O_RDONLY | O_DIRECTORY, 0);
}

int remote_record_write(const struct remote_record *record, const struct session *session)
{
    AUTO_CLOSE int own = remote_record_open_dir(record->name, true);
    int r = own < 0 ? own : write_record(own, record);

    if (r < 0 || !session)
        return r;
    AUTO_CLOSE int mark = open_beneath(session->dir_fd, UPLOADED_NAME, O_WRONLY | O_CREAT, 0600);
    AUTO_CLOSE int in_session = mark < 0 ? mark : open_in_session(session);
    return in_session < 0 ? in_session : write_record(in_session, record) ?: session_sync(session);
}

void remote_record_remove(const char *name, const struct session *session)
{
    AUTO_FREE char *dir = records_dir();
    AUTO_CLOSE int dir_fd = dir ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    if (session)
        unlinkat(session->dir_fd, REMOTE_DIR "/" RECORD_NAME, 0);
    if (dir_fd >= 0 && is_name(name))
        remove_tree(dir_fd, name);
}

void remote_record_clear(struct remote_record *record)
{
    free(record->cloud);
    free(record->name);
    free(record->id);
    free(record->session_dir);
    *record = (struct remote_record){0};
}

bool session_has_remote_work(const struct session *session)
{
    return faccessat(session->dir_fd, REMOTE_DIR "/" RECORD_NAME, F_OK, 0) == 0;
}

bool session_was_uploaded(const struct session *session)
{
    return faccessat(session->dir_fd, UPLOADED_NAME, F_OK, 0) == 0;
}

void remote_record_abandon(const struct session *session)
{
    AUTO_REMOTE_RECORD struct remote_record record = {0};

    /* A copy of a session does not own the original's sandbox. */
    if (remote_record_of_session(session, &record) < 0 ||
        strcmp(record.session_dir, session->dir) != 0)
        return;
    record.state = REMOTE_SPENT;
    record.tried = 0;
    remote_record_write(&record, NULL);
}
