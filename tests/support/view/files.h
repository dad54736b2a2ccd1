/* Files by path, for tests: whatever goes wrong in here fails the test and names the path. */
#pragma once

#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A new file gets mode 0644. */
int open_file(const char *path, int flags);
struct stat stat_of(const char *path);
struct stat stat_of_fd(int fd);
mode_t permissions_of(const char *path);
bool exists(const char *path);
bool is_before(struct timespec a, struct timespec b);
/* Waits for a time later than that of any change so far, and no later than that of the next. */
struct timespec next_file_time(void);

/* Creates or truncates the file, and makes the directories above it. */
void put(const char *path, const char *text);
/* Like put(), with `size` bytes in which no two blocks are alike. */
void put_sized(const char *path, off_t size);
void append(const char *path, const char *text);
/* Appends `size` bytes in blocks of 4 KiB; like write(), -1 and errno if a block is refused. */
int grow(int fd, off_t size);
/* A shared, writable mapping of the file's first `length` bytes. */
char *map_shared(int fd, size_t length);
/* Fills the queue of an inotify that watches both and is not being read. Only their ctimes move. */
void overflow_inotify(const char *path, const char *other);

bool holds(const char *path, const char *text);
void assert_holds(const char *path, const char *text);
void assert_reads(int fd, off_t offset, const char *text);
void assert_same_contents(const char *path, const char *other);
void assert_points_to(const char *path, const char *target);
void assert_absent(const char *path);
/* `names` are sorted, with a space between them. */
void assert_lists(const char *dir, const char *names);
