#include "git/blob_reader.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/process.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    CHUNK_SIZE = 64 << 10,
    MAX_HEADER_SIZE = 128,
};

struct blob_reader {
    char *git_dir;
    char *objects;
    pid_t git;
    FILE
        *stream; /* on a socket, so that a git that has died raises no SIGPIPE; NULL if none runs */
};

struct blob_reader *blob_reader_new(const char *git_dir, const char *objects)
{
    return NEW(struct blob_reader, xstrdup(git_dir), .objects = objects ? xstrdup(objects) : NULL);
}

static int start(struct blob_reader *reader)
{
    const struct git_cmd cmd = {"/", reader->git_dir,
                                WORDS("--no-replace-objects", "cat-file", "--batch=%(objectsize)"),
                                .objects = reader->objects};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return negative_errno();
    AUTO_CLOSE int own = ends[0];
    AUTO_CLOSE int gits = ends[1];
    reader->git = git_start(&cmd, (int[]){gits, gits, -1});
    if (reader->git < 0)
        return reader->git;
    reader->stream = allocated(fdopen(take_fd(&own), "r"));
    return 0;
}

static void stop(struct blob_reader *reader)
{
    if (!reader->stream)
        return;
    shutdown(fileno(reader->stream), SHUT_RDWR);
    fclose(TAKE_PTR(reader->stream));
    process_wait(reader->git);
}

/* git answers "SIZE\nBYTES\n", or "ID missing\n". -EPIPE if it has ended. */
static int ask(struct blob_reader *reader, const struct object_id *id, int to)
{
    AUTO_FREE char *line = xasprintf("%s\n", object_id_name(id).text);
    char chunk[CHUNK_SIZE];
    char *end;

    if (send(fileno(reader->stream), line, strlen(line), MSG_NOSIGNAL) < 0 ||
        !fgets(chunk, MAX_HEADER_SIZE, reader->stream))
        return -EPIPE;
    uint64_t size = strtoull(chunk, &end, 10);
    if (*end != '\n')
        return -ENODATA;
    for (uint64_t done = 0; done < size;) {
        size_t length = fread(chunk, 1, MIN(size - done, CHUNK_SIZE), reader->stream);
        int r = length > 0 ? pwrite_all(to, chunk, length, (off_t)done) : -EPIPE;
        if (r < 0)
            return r;
        done += length;
    }
    return fgetc(reader->stream) == '\n' ? 0 : -EPIPE;
}

/* A git that has run for long may have been killed, or be stuck with packs that are gone. */
int blob_reader_copy(struct blob_reader *reader, const struct object_id *id, int to)
{
    for (int tries = reader->stream ? 2 : 1; tries > 0; tries--) {
        int r = (reader->stream ? 0 : start(reader)) ?: ask(reader, id, to);
        if (r == 0 || r == -ENODATA)
            return r;
        stop(reader);
        if (r != -EPIPE)
            return r;
    }
    return -ENODATA;
}

void blob_reader_free(struct blob_reader *reader)
{
    if (!reader)
        return;
    stop(reader);
    free(reader->git_dir);
    free(reader->objects);
    free(reader);
}
