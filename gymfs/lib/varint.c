#include "lib/varint.h"

#include "lib/alloc.h"

#include <string.h>

void put_number(struct buf *out, uint64_t number)
{
    char *bytes = buf_reserve(out, 10);
    size_t length = 0;

    for (; number >= 0x80; number >>= 7)
        bytes[length++] = (char)(number | 0x80);
    bytes[length++] = (char)number;
    buf_advance(out, length);
}

uint64_t get_number(struct varint_reader *in)
{
    uint64_t number = 0;

    for (unsigned shift = 0; !in->bad && in->at < in->end && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*in->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    in->bad = true;
    return 0;
}

void put_time(struct buf *out, struct timespec time)
{
    put_number(out, (uint64_t)time.tv_sec);
    put_number(out, (uint64_t)time.tv_nsec);
}

struct timespec get_time(struct varint_reader *in)
{
    struct timespec time;

    time.tv_sec = (time_t)get_number(in);
    time.tv_nsec = (long)(get_number(in) % 1000000000);
    return time;
}

void put_stat_data(struct buf *out, const struct stat_data *identity)
{
    put_number(out, identity->mode);
    put_number(out, identity->ino);
    put_number(out, identity->size);
    put_time(out, identity->mtime);
    put_time(out, identity->ctime);
}

struct stat_data get_stat_data(struct varint_reader *in)
{
    struct stat_data identity;

    identity.mode = (uint32_t)get_number(in);
    identity.ino = get_number(in);
    identity.size = get_number(in);
    identity.mtime = get_time(in);
    identity.ctime = get_time(in);
    return identity;
}

char *get_text(struct varint_reader *in)
{
    uint64_t length = get_number(in);

    in->bad |= length > (uint64_t)(in->end - in->at);
    char *text = xstrndup(in->at, in->bad ? 0 : length);
    in->bad |= strlen(text) != length;
    in->at += strlen(text);
    return text;
}

void put_name(struct buf *out, const char *name)
{
    put_number(out, strlen(name));
    buf_add_string(out, name);
}

void get_name(struct varint_reader *in, char name[static 256])
{
    uint64_t length = get_number(in);

    if (length > 255 || length > (uint64_t)(in->end - in->at))
        length = 0;
    memcpy(name, in->at, length);
    name[length] = '\0';
    in->at += length;
    if (length == 0 || strcspn(name, "/") != length || strcmp(name, ".") == 0 ||
        strcmp(name, "..") == 0)
        in->bad = true;
}

void put_strings(struct buf *out, const struct strvec *strings)
{
    put_number(out, strings->count);
    VEC_EACH (const char *, string, strings)
        put_name(out, string);
}

void get_strings(struct varint_reader *in, struct strvec *strings)
{
    for (uint64_t left = get_number(in); left > 0 && !in->bad; left--)
        vec_push(strings, get_text(in));
}
