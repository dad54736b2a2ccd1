/* From a file of the corpus to a call of the target. */
#include "fuzz.h"

#include "lib/dir.h"
#include "lib/path.h"
#include "lib/str.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/param.h>

#define OPENER "«"
#define TIMES "×"
#define CLOSER "»"

enum {
    LONGEST_REPEATED = 256
};

static char *folder;

static void remove_folder(void)
{
    AUTO_FREE char *parent = path_dirname(folder);
    AUTO_CLOSE int fd = open(parent, O_PATH | O_CLOEXEC);

    remove_tree(fd, path_basename(folder));
}

static void enter_folder(void)
{
    AUTO_FREE char *pattern = path_join(getenv("TMPDIR") ?: "/tmp", "fuzz-XXXXXX");

    require(mkdtemp(pattern) && chdir(pattern) == 0);
    folder = allocated(getcwd(NULL, 0));
    atexit(remove_folder);
    clearenv();
    setenv("HOME", folder, 1);
    setenv("PATH", folder, 1);
}

/* Returns how much of `text` it took: 0 unless a repetition starts there. */
static size_t add_repetition(const char *text, size_t length, size_t most, struct buf *out)
{
    char *start = NULL;

    if (!starts_with(text, OPENER) || !isdigit((unsigned char)text[strlen(OPENER)]))
        return 0;
    size_t count = strtoull(text + strlen(OPENER), &start, 10);
    if (!starts_with(start, TIMES))
        return 0;
    start += strlen(TIMES);
    size_t left = length - (size_t)(start - text);
    const char *end = memmem(start, MIN(left, LONGEST_REPEATED), CLOSER, strlen(CLOSER));
    if (!end)
        return 0;
    for (; count > 0 && start < end && out->length < most; count--)
        buf_add(out, start, (size_t)(end - start));
    return (size_t)(end - text) + strlen(CLOSER);
}

void fuzz_try(const char *bytes, size_t length, size_t most)
{
    AUTO_BUF struct buf written = {0};
    AUTO_BUF struct buf input = {0};

    if (!folder)
        enter_folder();
    buf_add(&written, bytes, length);
    for (size_t at = 0; at < length;) {
        size_t taken = add_repetition(written.data + at, length - at, most, &input);
        if (taken == 0)
            buf_add_char(&input, written.data[at++]);
        at += taken;
    }
    /* With no room to spare, so that the sanitizer sees a read past the end. */
    input.capacity = input.length + 1;
    input.data = xreallocarray(input.data, input.capacity, 1);
    input.data[input.length] = '\0';
    fuzz_one(&input);
}
