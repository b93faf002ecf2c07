// Preloaded into a program, this makes one of its file-system calls go wrong.
//
//   FAULT_FOLDER  Calls on open files count only below this folder.
//   FAULT_LOG     A file that gets a line for each call: its name, a tab, and its path.
//   FAULT_CALL    The name of the call that goes wrong,
//   FAULT_NTH     and which of those, from 1.
//   FAULT_ACTION  `kill`, `fail` as on a full disk, or a shell command to run first.
//   FAULT_PLAIN   If set, even root must obey the modes of files.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

__attribute__((constructor)) static void start(void) {
  unsetenv("LD_PRELOAD");
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[2] = {0};
  if (getenv("FAULT_PLAIN") && syscall(SYS_capset, &header, none) != 0) abort();
}

static int fails(const char *call, const char *path) {
  static atomic_int count;
  const char *log = getenv("FAULT_LOG"), *chosen = getenv("FAULT_CALL");
  if (log) {
    char line[4200];
    int file = open(log, O_WRONLY | O_APPEND | O_CREAT, 0600);
    syscall(SYS_write, file, line, snprintf(line, sizeof line, "%s\t%.4096s\n", call, path));
    close(file);
  }
  if (!chosen || strcmp(chosen, call) != 0 || ++count != atoi(getenv("FAULT_NTH"))) return 0;
  const char *action = getenv("FAULT_ACTION");
  if (strcmp(action, "kill") == 0) raise(SIGKILL);
  if (strcmp(action, "fail") == 0) return errno = ENOSPC;
  if (system(action) != 0) abort();
  return 0;
}

static int fails_on(const char *call, int file) {
  const char *folder = getenv("FAULT_FOLDER");
  char link[32], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (!folder || readlink(link, path, sizeof path - 1) < 0) return 0;
  return strncmp(path, folder, strlen(folder)) == 0 && fails(call, path);
}

ssize_t pread64(int file, void *bytes, size_t size, off64_t offset) {
  return fails_on("read", file) ? -1 : syscall(SYS_pread64, file, bytes, size, offset);
}

ssize_t preadv(int file, const struct iovec *pieces, int count, off_t offset) {
  return fails_on("read", file) ? -1 : syscall(SYS_preadv, file, pieces, count, offset, 0L);
}

ssize_t write(int file, const void *bytes, size_t size) {
  return fails_on("write", file) ? -1 : syscall(SYS_write, file, bytes, size);
}

ssize_t writev(int file, const struct iovec *pieces, int count) {
  return fails_on("write", file) ? -1 : syscall(SYS_writev, file, pieces, count);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
  return fails_on("write", file) ? -1 : syscall(SYS_pwrite64, file, bytes, size, offset);
}

int fsync(int file) { return fails_on("flush", file) ? -1 : syscall(SYS_fsync, file); }

int fdatasync(int file) { return fails_on("flush", file) ? -1 : syscall(SYS_fdatasync, file); }

int rename(const char *from, const char *to) {
  return fails("rename", to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
  return fails("link", to) ? -1 : syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

int unlink(const char *path) { return fails("unlink", path) ? -1 : unlinkat(AT_FDCWD, path, 0); }
