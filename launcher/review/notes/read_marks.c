#include "review/notes/read_marks.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "review/notes/notes_file.h"

#include <inttypes.h>

#define READ_MARKS_FILE "read.json"

struct hash_key {
    char text[17];
};

static struct hash_key key_of(uint64_t hash)
{
    struct hash_key key;

    snprintf(key.text, sizeof key.text, "%016" PRIx64, hash);
    return key;
}

static json_t *read_stored(const struct session *session)
{
    AUTO_JSON json_t *stored = notes_read(session, READ_MARKS_FILE);

    return json_is_object(stored) ? TAKE_PTR(stored) : allocated(json_object());
}

void read_marks_clear(struct read_marks *marks)
{
    json_decref(TAKE_PTR(marks->paths));
    json_decref(TAKE_PTR(marks->unsaved));
}

void read_marks_load(const struct session *session, struct read_marks *marks)
{
    read_marks_clear(marks);
    *marks = (struct read_marks){read_stored(session), allocated(json_object())};
}

static const json_t *marks_of(const struct read_marks *marks, const char *path)
{
    return json_object_get(marks->paths, key_of(hash_string(path)).text);
}

bool read_marks_any(const struct read_marks *marks, const char *path)
{
    return json_object_size(marks_of(marks, path)) > 0;
}

bool read_marks_have(const struct read_marks *marks, const char *path, uint64_t mark)
{
    return json_object_get(marks_of(marks, path), key_of(mark).text) != NULL;
}

void read_marks_set(struct read_marks *marks, const char *path, const uint64_t *hashes,
                    size_t count)
{
    AUTO_JSON json_t *set = allocated(json_object());
    struct hash_key key = key_of(hash_string(path));

    for (size_t i = 0; i < count; i++)
        json_object_set_new(set, key_of(hashes[i]).text, json_true());
    json_object_set(marks->paths, key.text, set);
    json_object_set(marks->unsaved, key.text, set);
}

int read_marks_save(const struct session *session, struct read_marks *marks)
{
    AUTO_CLOSE int lock = notes_lock(session);

    if (lock < 0)
        return lock;
    AUTO_JSON json_t *stored = read_stored(session);
    json_object_update(stored, marks->unsaved);
    int r = notes_write(lock, READ_MARKS_FILE, stored, false);
    if (r == 0)
        json_object_clear(marks->unsaved);
    return r;
}
