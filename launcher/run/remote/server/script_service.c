/* Each script has three threads, so that neither a full pipe nor a slow peer holds up a signal. */
#include "run/remote/server/script_service.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "run/remote/remote_msg.h"
#include "run/remote/server/leases.h"
#include "run/remote/server/script_run.h"
#include "run/remote/server/threads.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

struct script_service {
    struct script_run run;
    int client;
    int queue[2];            /* brings input from the thread that listens to the one that writes */
    pthread_mutex_t sending; /* guards `client`'s output and `input_failure` */
    char *input_failure;
    atomic_bool is_answered;
    atomic_bool was_terminated;
};

static void send_to_client(struct script_service *service, enum remote_msg_kind kind,
                           const char *bytes, size_t length)
{
    HOLD(&service->sending);
    for (size_t at = 0; at == 0 || at < length; at += MAX_INPUT_LENGTH)
        remote_msg_send(service->client, kind, bytes + at,
                        length - at < MAX_INPUT_LENGTH ? length - at : MAX_INPUT_LENGTH);
}

static void pass_output(void *context, size_t stream, const struct buf *bytes)
{
    send_to_client(context, stream == SHELL_STDOUT ? MSG_STDOUT : MSG_STDERR, bytes->data,
                   bytes->length);
}

static int pass_input(struct script_run *run, const struct remote_msg *msg)
{
    struct winsize size;

    if (msg->kind == MSG_INPUT)
        return script_run_write(run, &msg->body);
    if (msg->kind == MSG_END_INPUT)
        return run->kind == WRAPPER_TERMINAL ? 0 : script_run_end_input(run);
    if (msg->body.length != sizeof size || run->kind != WRAPPER_TERMINAL)
        return 0;
    memcpy(&size, msg->body.data, sizeof size);
    return script_run_resize(run, (struct terminal_size){size.ws_row, size.ws_col});
}

/* A script must not go on with a gap in its input. At a terminal, the user sees what is missing. */
static void *write_input(void *argument)
{
    struct script_service *service = argument;
    AUTO_REMOTE_MSG struct remote_msg msg = {0};

    for (bool has_failed = false; remote_msg_receive(service->queue[0], &msg) == 0;) {
        struct log_capture capture;
        log_capture_begin(&capture);
        int r = has_failed ? 0 : pass_input(&service->run, &msg);
        AUTO_FREE char *messages = log_capture_end(&capture);
        if (r < 0 && r != -EPIPE && r != -ECANCELED && service->run.kind != WRAPPER_TERMINAL) {
            has_failed = true;
            pthread_mutex_lock(&service->sending);
            service->input_failure = TAKE_PTR(messages);
            pthread_mutex_unlock(&service->sending);
            if (script_run_signal(&service->run, SIGKILL) < 0)
                script_run_cancel(&service->run);
        }
        if (msg.kind == MSG_INPUT)
            send_to_client(service, MSG_TAKEN, "", 0);
    }
    return NULL;
}

/* Who has pressed Ctrl-C must learn that the command goes on. */
static void pass_signal(struct script_service *service, int signal)
{
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = script_run_signal(&service->run, signal);
    if (r < 0 && r != -ESTALE)
        log_error("SIG%s has not reached the command", sigabbrev_np(signal));
    AUTO_FREE char *messages = log_capture_end(&capture);
    if (*messages)
        send_to_client(service, MSG_NOTICE, messages, strlen(messages));
}

static void *listen_to_client(void *argument)
{
    struct script_service *service = argument;
    AUTO_REMOTE_MSG struct remote_msg msg = {0};

    while (remote_msg_receive(service->client, &msg) == 0) {
        int signal = msg.kind == MSG_SIGNAL ? msg.body.data[0] : 0;
        if (signal == SIGTERM)
            service->was_terminated = true;
        if (signal > 0 && sigabbrev_np(signal))
            pass_signal(service, signal);
        else if (msg.kind == MSG_CLOSE_OUTPUT)
            script_run_close_output(&service->run, msg.body.data[0] != 0);
        else if (msg.kind >= MSG_INPUT && msg.kind <= MSG_RESIZE)
            remote_msg_send(service->queue[1], msg.kind, msg.body.data, msg.body.length);
    }
    if (!service->is_answered && script_run_signal(&service->run, SIGKILL) < 0)
        script_run_cancel(&service->run);
    shutdown(service->queue[1], SHUT_WR);
    return NULL;
}

static int follow(struct script_service *service)
{
    int r = script_run_follow(&service->run);

    /* As on this machine, a command that was told to end leaves nothing running. */
    if (service->was_terminated)
        script_run_signal(&service->run, SIGKILL);
    HOLD(&service->sending);
    if (!service->input_failure || r == -ESTALE)
        return r;
    if (service->run.kind == WRAPPER_REPEATABLE)
        return -EAGAIN;
    log_forward(service->input_failure);
    return script_run_fail_for_input(&service->run);
}

static void answer(struct script_service *service, int result, const char *messages)
{
    AUTO_JSON json_t *fields = allocated(json_pack("{si}", "status", result < 0 ? 0 : result));

    service->is_answered = true;
    if (*messages)
        send_to_client(service, MSG_NOTICE, messages, strlen(messages));
    if (service->run.wrapper.note)
        json_set_text(fields, "note", service->run.wrapper.note);
    HOLD(&service->sending);
    remote_msg_send_result(service->client, result, fields);
}

static void run_with_threads(struct script_service *service)
{
    struct log_capture capture;
    pthread_t listener;
    pthread_t writer;

    if (pthread_create(&writer, NULL, write_input, service) != 0)
        return;
    bool listens = pthread_create(&listener, NULL, listen_to_client, service) == 0;
    if (listens) {
        log_capture_begin(&capture);
        int result = follow(service);
        AUTO_FREE char *messages = log_capture_end(&capture);
        answer(service, result, messages);
    }
    shutdown(service->client, SHUT_RDWR);
    shutdown(service->queue[1], SHUT_WR);
    if (listens)
        pthread_join(listener, NULL);
    pthread_join(writer, NULL);
}

/* What no later command could do better ends the run, and is told to the user. */
static int get_sandbox(const json_t *request, struct script_service *service)
{
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = remote_sandbox_get(json_string_at(request, "sandbox"), &service->run.sandbox);
    AUTO_FREE char *messages = log_capture_end(&capture);
    bool ends_run = r == -EKEYREJECTED || r == -EOPNOTSUPP || r == -ENOPKG;

    if (r < 0)
        answer(service, r, ends_run && leases_end_runs(messages) ? "" : messages);
    return r;
}

void script_serve(int client, const json_t *request)
{
    AUTO_FREE char *text = json_get_text(request, "text");
    struct script_service service = {
        .run = {.text = text ?: "",
                .kind = json_get_count(request, "rows") > 0 ? WRAPPER_TERMINAL
                        : json_is_true(json_object_get(request, "is_repeatable"))
                            ? WRAPPER_REPEATABLE
                            : WRAPPER_COMMAND,
                .has_input = json_is_true(json_object_get(request, "has_input")),
                .size = {(uint16_t)json_get_count(request, "rows"),
                         (uint16_t)json_get_count(request, "columns")},
                .on_output = pass_output,
                .context = &service},
        .client = client,
        .sending = PTHREAD_MUTEX_INITIALIZER,
    };

    if (get_sandbox(request, &service) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, service.queue) < 0)
        return;
    if (service.run.kind != WRAPPER_REPEATABLE)
        remote_sandbox_note_command();
    const char *name = service.run.sandbox->handle.name;
    send_to_client(&service, MSG_STARTED, name, strlen(name));
    script_run_init(&service.run);
    run_with_threads(&service);
    script_run_clear(&service.run);
    close(service.queue[0]);
    close(service.queue[1]);
    free(service.input_failure);
}
