#include "unit.h"

#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

static int real_stderr = -1;

int enter_scratch(void **state)
{
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *dir = path_join(parent ? parent : "/tmp", "unit-XXXXXX");

    if (!mkdtemp(dir) || chdir(dir) < 0)
        return -1;
    setenv("HOME", dir, 1);
    unsetenv("XDG_CONFIG_HOME");
    *state = TAKE_PTR(dir);
    return 0;
}

int leave_scratch(void **state)
{
    AUTO_FREE char *dir = *state;
    AUTO_CLOSE int fd = open(dir, O_PATH | O_CLOEXEC);

    return chdir("/") < 0 || empty_dir(fd) < 0 ? -1 : rmdir(dir);
}

void put_file(const char *path, const char *text)
{
    AUTO_FREE char *parent = path_dirname(path);

    assert_ok(make_dirs(parent, 0755));
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    assert_ok(write_all(fd, text, strlen(text)));
}

int run_script(const char *script, struct buf *output)
{
    AUTO_CLOSE int fd = memfd_create("stdout", MFD_CLOEXEC);
    int status = 0;
    pid_t pid = fork();

    if (pid == 0) {
        dup2(fd, STDOUT_FILENO);
        execlp("bash", "bash", "-c", script, NULL);
        _exit(127);
    }
    assert_ok(pid);
    assert_ok(waitpid(pid, &status, 0));
    assert_true(WIFEXITED(status));
    assert_ok(lseek(fd, 0, SEEK_SET));
    assert_ok(read_all(fd, SIZE_MAX, output));
    return WEXITSTATUS(status);
}

void capture_stderr(void)
{
    AUTO_CLOSE int fd = memfd_create("stderr", MFD_CLOEXEC);

    real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    assert_ok(dup2(fd, STDERR_FILENO));
}

const char *captured_stderr(void)
{
    static char text[8192];
    ssize_t length = pread_full(STDERR_FILENO, text, sizeof text - 1, 0);

    assert_ok(dup2(real_stderr, STDERR_FILENO));
    close_fd(&real_stderr);
    text[length > 0 ? length : 0] = '\0';
    return text;
}
