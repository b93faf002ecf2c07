/* Replays the script that its argument names.
 *
 * A line is a thread's number, a verb, numbers, and optionally `|` and a text. Thread 0 is the main one, and thread N has
 * the id 1000 + N. The lines of other threads run all at once, when the main thread's next line is reached. The verbs are
 * those of runtime.c, and those in `run` below. */
#include "stand_in.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_THREADS = 16, MAX_NUMBERS = 16 };

typedef struct { u64 thread, numbers[MAX_NUMBERS]; char *verb, *text; } line;

static line *lines;
static size_t line_count;

static void run(const line *l) {
    const u64 *n = l->numbers;
    if (runtime_do(l->verb, n, l->text)) return;
    if (!strcmp(l->verb, "clock")) {
        sdk_clock = n[0];
    } else if (!strcmp(l->verb, "say")) {
        puts(l->text), fflush(stdout);
    } else if (!strcmp(l->verb, "wait")) { /* For a line on stdin, or its end. */
        for (int c = 0; c != '\n' && c != EOF;) c = getchar();
    } else if (!strcmp(l->verb, "exit")) {
        exit(n[0]);
    } else if (!strcmp(l->verb, "chdir")) {
        REQUIRE(chdir(l->text) == 0);
    } else if (!strcmp(l->verb, "close")) { /* As a daemon does. */
        for (int descriptor = 3; descriptor < 256; descriptor++) close(descriptor);
    } else if (!strcmp(l->verb, "limit")) { /* Bytes in a file. */
        REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){n[0], n[0]}) == 0);
    } else if (!strcmp(l->verb, "memory")) { /* Prints the peak so far, in KB. */
        char text[256];
        FILE *status = fopen("/proc/self/status", "r");
        while (fgets(text, sizeof text, status)) if (!strncmp(text, "VmHWM:", 6)) printf("%ld\n", atol(text + 6));
        fclose(status), fflush(stdout);
    } else if (!strcmp(l->verb, "exec")) { /* Goes on with another script. */
        execl("/proc/self/exe", "program", l->text, NULL);
        abort();
    } else {
        REQUIRE(!strcmp(l->verb, "fork")); /* The child floods, marks and exits normally. */
        int status, child = fork();
        if (child == 0) runtime_do("flood", n, NULL), runtime_do("mark", n, "child"), exit(0);
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
}

typedef struct { u64 thread; size_t first, end; } share;

static void *run_share(void *argument) {
    share *s = argument;
    sdk_thread_id = 1000 + s->thread;
    for (size_t i = s->first; i < s->end; i++) if (lines[i].thread == s->thread) run(&lines[i]);
    return NULL;
}

static void run_together(size_t first, size_t end) {
    pthread_t threads[MAX_THREADS];
    share shares[MAX_THREADS];
    for (u64 t = 1; t < MAX_THREADS; t++) {
        shares[t] = (share){t, first, end};
        REQUIRE(pthread_create(&threads[t], NULL, run_share, &shares[t]) == 0);
    }
    for (u64 t = 1; t < MAX_THREADS; t++) pthread_join(threads[t], NULL);
}

static void read_script(const char *path) {
    FILE *script = fopen(path, "r");
    REQUIRE(script != NULL);
    size_t capacity = 0;
    for (char *text = NULL; getline(&text, &capacity, script) > 0; text = NULL) {
        line l = {0};
        text[strcspn(text, "\n")] = 0;
        if ((l.text = strchr(text, '|'))) *l.text++ = 0;
        char *word = strtok(text, " ");
        if (!word) continue;
        l.thread = atoi(word), l.verb = strtok(NULL, " ");
        for (size_t i = 0; i < MAX_NUMBERS && (word = strtok(NULL, " ")); i++) l.numbers[i] = strtoull(word, NULL, 0);
        lines = realloc(lines, ++line_count * sizeof l);
        lines[line_count - 1] = l;
    }
    fclose(script);
}

int main(int count, char **arguments) {
    REQUIRE(count >= 2);
    read_script(arguments[1]);
    sdk_thread_id = 1000, sdk_clock = 1;
    sdk_start();
    for (size_t i = 0, end; i < line_count; i = end) {
        for (end = i; end < line_count && lines[end].thread; end++) {}
        if (end > i) run_together(i, end);
        else run(&lines[end++]);
    }
    return 0;
}
