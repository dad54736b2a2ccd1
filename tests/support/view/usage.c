#include "usage.h"

#include "fixture.h"
#include "tree.h"

#include <inttypes.h>

enum {
    SETTLE_TRIES = 3000
};

struct usage reported_usage(void)
{
    AUTO_JSON json_t *status = view_status();
    json_int_t bytes = 0;
    json_int_t files = 0;

    assert_int_equal(json_unpack(status, "{s:{sIsI}}", "usage", "bytes", &bytes, "files", &files),
                     0);
    return (struct usage){(uint64_t)bytes, (uint64_t)files};
}

static bool is_first_name(const struct entry_vec *tree, const struct entry *entry)
{
    VEC_EACH (const struct entry *, other, tree)
        if (other->st.st_ino == entry->st.st_ino)
            return other == entry;
    return false;
}

struct usage upper_usage(void)
{
    AUTO_TREE struct entry_vec tree = tree_read(UPPER, TREE_STATUS);
    struct usage usage = {0};

    VEC_EACH (const struct entry *, entry, &tree) {
        if (S_ISDIR(entry->st.st_mode))
            continue;
        usage.files++;
        if (is_first_name(&tree, entry))
            usage.bytes += (uint64_t)entry->st.st_size;
    }
    return usage;
}

void assert_usage(uint64_t bytes, uint64_t files)
{
    struct usage usage;

    for (int tries = 0; tries < SETTLE_TRIES; tries++) {
        usage = reported_usage();
        if (usage.bytes == bytes && usage.files == files)
            return;
        usleep(5000);
    }
    fail_msg("usage is %" PRIu64 " bytes in %" PRIu64 " files, not %" PRIu64 " in %" PRIu64,
             usage.bytes, usage.files, bytes, files);
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    AUTO_FREE char *found = json_get_text(object, key);

    return found && strcmp(found, text) == 0;
}

void assert_recorded(const char *list, const char *path, const char *limit, uint64_t max)
{
    AUTO_JSON json_t *status = view_status();
    const json_t *records = json_object_get(status, list);
    const json_t *record;
    size_t i;

    json_array_foreach (records, i, record)
        if (has_text(record, "path", path) && has_text(record, "limit", limit) &&
            json_get_count(record, "max") == max && json_get_count(record, "time") > 0)
            return;
    AUTO_FREE char *text = json_dumps(records, 0);
    fail_msg("%s has no %s of %" PRIu64 " for %s: %s", list, limit, max, path, text);
}

void assert_none_recorded(const char *list)
{
    AUTO_JSON json_t *status = view_status();
    AUTO_FREE char *text = json_dumps(json_object_get(status, list), 0);

    assert_non_null(text);
    assert_string_equal(text, "[]");
}
