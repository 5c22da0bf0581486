/* The native launcher. This program decides nothing: it follows a plan that the Python launcher left,
 * or else it starts that launcher. docs/architecture.md has the design.
 *
 * A command is this program, then its records, then their length in eight decimal digits. A plan
 * is records too. Each record is one letter, a text and a zero byte.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_FILE = 1 << 26, DIGITS = 8, MOST_WORDS = 1024, MOST_LOCKS = 64, FIRST_KEPT = 100 };
enum { MOST_THREADS = 8 };
typedef struct { char *start, *end; } Records;

static struct stat own_file;
static const char *own_path;
static char **given;               /* These are the caller's arguments. */
static char **words, **variables; /* These are for the program that this one becomes. */
static size_t word_count, variable_count, added_count;
static int locks[MOST_LOCKS], lock_count;
static _Thread_local int folder = -1;
static struct { pthread_t thread; Records records; } shares[MOST_THREADS];
static int share_count;

/* Read a whole regular file. Memory is never freed, since an exec or an exit follows. */
static bool load(const char *path, int flags, struct stat *found, Records *content) {
    int file = open(path, O_RDONLY | O_NONBLOCK | flags);
    if (file < 0) return false;
    bool is_whole = fstat(file, found) == 0 && S_ISREG(found->st_mode) && found->st_size > DIGITS &&
                    found->st_size <= LARGEST_FILE && (content->start = malloc(found->st_size)) &&
                    read(file, content->start, found->st_size) == found->st_size;
    close(file);
    if (is_whole) content->end = content->start + found->st_size;
    return is_whole;
}

static char *after(char *record) { return record + strlen(record) + 1; }

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static uint64_t stamp_of(const struct stat *found) {
    uint64_t changed = found->st_ctim.tv_sec * UINT64_C(1000000000) + found->st_ctim.tv_nsec;
    return changed ^ ((uint64_t)found->st_ino << 32);
}

/* The sums cannot overflow below LARGEST_FILE. */
static uint64_t adler32(const char *start, const char *end) {
    uint64_t low = 1, high = 0;
    while (start < end) high += low += (unsigned char)*start++;
    return (high % 65521) << 16 | low % 65521;
}

static bool lock(const char *path, bool is_for_core) {
    if (lock_count == MOST_LOCKS) return false;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    if (file < 0) return false;
    int kept = fcntl(file, is_for_core ? F_DUPFD : F_DUPFD_CLOEXEC, FIRST_KEPT);
    close(file);
    if (kept < 0) return false;
    locks[lock_count++] = kept;
    struct stat found; /* A lock on a deleted file excludes nobody. */
    return flock(kept, LOCK_SH | LOCK_NB) == 0 && fstat(kept, &found) == 0 && found.st_nlink > 0;
}

static void remove_variables(const char *prefix) {
    size_t kept = 0;
    for (size_t at = 0; at < variable_count; at++)
        if (!starts_with(variables[at], prefix)) variables[kept++] = variables[at];
    variable_count = kept;
}

static bool add(char **list, size_t *count, char *text) {
    if (added_count++ >= MOST_WORDS) return false;
    list[(*count)++] = text;
    return true;
}

/* Carry out one record of a plan, and say whether the plan still holds. */
static bool step(char letter, char *text) {
    struct stat found;
    char *rest;
    uint64_t number = strtoull(text, &rest, 10);
    switch (letter) {
    case 'c': /* The plan is for this very file: "STAMP DEVICE". */
        return number == stamp_of(&own_file) && strtoull(rest, NULL, 10) == own_file.st_dev;
    case 'n': /* It was called by this name. */
        rest = strrchr(own_path, '/');
        return strcmp(text, rest ? rest + 1 : own_path) == 0;
    case 'v': /* A variable is unset, empty or has this value: "NAME=VALUE". */
        if (!(rest = strchr(text, '='))) return false;
        *rest = '\0';
        const char *value = getenv(text);
        *rest = '=';
        return !value || !*value || strcmp(value, rest + 1) == 0;
    case 'p': /* No argument has this prefix. */
        for (char **word = given; *word; word++)
            if (starts_with(*word, text)) return false;
        return true;
    case 'w': /* The first argument is not this word. */
        return !*given || strcmp(*given, text) != 0;
    case 't': /* It is before this time, a variable is set, or there is no terminal: "TIME NAME...". */
        if ((uint64_t)time(NULL) < number) return true;
        for (char *name; (name = strsep(&rest, " "));) {
            const char *setting = getenv(name);
            if (rest) rest[-1] = ' ';
            if (setting && *setting) return true;
        }
        return !isatty(STDOUT_FILENO) || !isatty(STDERR_FILENO);
    case 'l': /* Share this lock, and leave it to the core. */
        return lock(text, true);
    case 'g': /* Share this lock until the core starts. */
        return lock(text, false);
    case 'f': /* The relative paths that follow lie in this folder. */
        if (folder >= 0) close(folder);
        return (folder = open(text, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) >= 0;
    case 's': /* A path has this stamp: "STAMP PATH". */
        return *rest == ' ' && fstatat(folder, rest + 1, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
               stamp_of(&found) == number;
    case 'd': /* This is a real folder of the user's own. */
        return lstat(text, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid();
    case 'm': /* This path is missing. */
        return lstat(text, &found) != 0 && errno == ENOENT;
    case 'r': /* The core gets no variable whose "NAME=VALUE" has this prefix. */
        remove_variables(text);
        return true;
    case 'e': /* It gets this variable. */
        return add(variables, &variable_count, text);
    case 'a': /* It gets this argument. */
        return add(words, &word_count, text);
    default:
        return false;
    }
}

/* Check records of folders and stamps. Return NULL if the plan no longer holds. */
static void *check_share(void *records) {
    Records *share = records;
    for (char *record = share->start; record < share->end; record = after(record))
        if ((*record != 'f' && *record != 's') || !step(*record, record + 1)) return NULL;
    return share;
}

/* Hand the records to another thread. If there is none to be had, the caller checks them. */
static bool hand_over(Records records) {
    if (share_count == MOST_THREADS) return false;
    shares[share_count].records = records;
    if (pthread_create(&shares[share_count].thread, NULL, check_share, &shares[share_count].records))
        return false;
    share_count++;
    return true;
}

/* Wait for the other threads, and say whether all of their records held. */
static bool shares_hold(void) {
    bool hold = true;
    for (void *result; share_count > 0; hold = hold && result)
        if (pthread_join(shares[--share_count].thread, &result)) result = NULL;
    return hold;
}

static void become(const char *program, char **environment) {
    for (char **word = given; *word; word++) words[word_count++] = *word;
    words[word_count] = NULL;
    execve(program, words, environment);
}

/* A plan starts with its format and the checksum of the rest, and ends with the program. */
static void follow(const char *path) {
    struct stat found;
    Records plan;
    if (!load(path, O_NOFOLLOW, &found, &plan) || found.st_uid != geteuid() || plan.end[-1]) return;
    char *record = after(plan.start);
    if (*plan.start != '1') return; /* It is of another format. */
    if (strtoull(plan.start + 1, NULL, 10) != adler32(record, plan.end)) return;
    for (char **variable = environ; *variable; variable++) variables[variable_count++] = *variable;
    for (; record < plan.end && *record; record = after(record)) {
        if (*record == 'x' && after(record) == plan.end && word_count > 0) {
            if (!shares_hold()) return;
            variables[variable_count] = NULL;
            signal(SIGPIPE, SIG_DFL); /* The Python launcher cannot keep these two either. */
            signal(SIGXFSZ, SIG_DFL);
            become(record + 1, variables);
            return;
        }
        if (*record == 'j') { /* Another thread may check this many of the records that follow. */
            char *last = record;
            for (uint64_t left = strtoull(record + 1, NULL, 10); left > 0; left--)
                if ((last = after(last)) == plan.end) return;
            if (hand_over((Records){after(record), after(last)})) record = last;
        } else if (!step(*record, record + 1)) return;
    }
}

/* The command's records: its shell script, its plan's path, then the launcher's command line. */
static bool load_own(const char *path, Records *own) {
    own_path = path;
    if (!own_path || !load(own_path, 0, &own_file, own)) return false;
    char digits[DIGITS + 1] = {0};
    own->end -= DIGITS;
    size_t length = strtoull(memcpy(digits, own->end, DIGITS), NULL, 10);
    if (length == 0 || length > (size_t)(own->end - own->start) || own->end[-1]) return false;
    own->start = own->end - length;
    return *own->start == 'h' && after(own->start) < own->end && *after(own->start) == 'q';
}

/* Where a script names this command after "#!", the path that was executed is the script's. */
static bool find_own(const char *first_argument, Records *own) {
    static char resolved[PATH_MAX];
    if (load_own((const char *)getauxval(AT_EXECFN), own)) return true;
    if (first_argument && *first_argument == '/' && load_own(first_argument, own)) return true;
    return readlink("/proc/self/exe", resolved, PATH_MAX - 1) > 0 && load_own(resolved, own);
}

int main(int count, char **arguments) {
    size_t inherited = 0;
    while (environ[inherited]) inherited++;
    given = count > 0 ? arguments + 1 : arguments;
    words = malloc((count + MOST_WORDS + 1) * sizeof *words);
    variables = malloc((inherited + MOST_WORDS + 1) * sizeof *variables);
    Records own;
    if (words && variables && find_own(arguments[0], &own)) {
        char *script = own.start + 1, *plan = after(own.start);
        follow(plan + 1);
        shares_hold();
        while (lock_count > 0) close(locks[--lock_count]);

        word_count = added_count = 0;
        for (char *record = after(plan); record < own.end && *record; record = after(record))
            add(words, &word_count, *record == 'o' ? (char *)own_path : record + 1);
        if (word_count > 0) become(words[0], environ);

        /* That Python is gone, and the script knows how to find another. */
        char *shell[] = {"sh", "-c", script, (char *)own_path};
        memcpy(words, shell, sizeof shell);
        word_count = sizeof shell / sizeof *shell;
        become("/bin/sh", environ);
    }
    static const char complaint[] =
        "strongroom: this command is damaged, or cannot be read.\n"
        "Next: Delete it, then run `strongroom doctor --fix` or `strongroom tools sync`.\n";
    ssize_t ignored = write(STDERR_FILENO, complaint, sizeof complaint - 1);
    (void)ignored;
    return 126;
}
