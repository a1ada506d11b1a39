// Usage: ctest [TEXT] runs the tests whose names contain the text. ctest --run NAME runs one in this process.
#include "harness.h"

#include <malloc.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_TESTS = 1024, SECONDS_PER_TEST = 600 };

extern char **environ;
TF_Status *status;

static struct {
  const char *name;
  void (*body)(void);
} tests[MAX_TESTS];
static int test_count;

void add_test(const char *name, void (*body)(void)) {
  CHECK(test_count < MAX_TESTS);
  for (int i = 0; i < test_count; i++) {
    if (!strcmp(tests[i].name, name)) fail_at(__FILE__, __LINE__, "two tests are named %s", name);
  }
  tests[test_count].name = name;
  tests[test_count++].body = body;
}

void fail_at(const char *file, int line, const char *format, ...) {
  va_list args;
  va_start(args, format);
  fprintf(stderr, "%s:%d: ", file, line);
  vfprintf(stderr, format, args);
  fputc('\n', stderr);
  _exit(1);
}

void expect_code(const char *file, int line, const char *call, TF_Code want) {
  TF_Code got = TF_GetCode(status);
  if (got != want) fail_at(file, line, "%s gave code %d (%s), want %d", call, got, TF_Message(status), want);
  if (got != TF_OK && !*TF_Message(status)) fail_at(file, line, "%s failed without a message", call);
}

TF_Tensor *tensor_of(TF_DataType dtype, const int64_t *dims, int rank, const void *elements) {
  size_t length = TF_DataTypeSize(dtype);
  for (int i = 0; i < rank; i++) length *= dims[i];
  TF_Tensor *tensor = TF_AllocateTensor(dtype, dims, rank, length);
  CHECK(tensor);
  if (length) memcpy(TF_TensorData(tensor), elements, length);
  return tensor;
}

TF_Tensor *float_scalar(float value) { return tensor_of(TF_FLOAT, NULL, 0, &value); }

void count_call(void *data, size_t length, void *counter) { __atomic_add_fetch((int *)counter, 1, __ATOMIC_SEQ_CST); }

static long resident_bytes(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(file && fscanf(file, "%*d %ld", &pages) == 1);
  fclose(file);
  return pages * sysconf(_SC_PAGESIZE);
}

// Go's heap swings by some megabytes between collections. What malloc has handed out is exact, and is held to less
// than its smallest block for every other cycle.
void check_flat(const char *file, int line, const char *name, void (*cycle)(void)) {
  long cycles = getenv("CYCLES") ? atol(getenv("CYCLES")) : 100000, swing = 16 << 20;
  for (long i = 0; i < cycles / 5; i++) cycle();
  long resident = -resident_bytes(), allocated = -(long)mallinfo2().uordblks;
  for (long i = 0; i < cycles; i++) cycle();
  resident += resident_bytes();
  allocated += mallinfo2().uordblks;
  if (resident > swing || allocated > (64 << 10) + cycles) {
    fail_at(file, line, "%ld cycles of %s took %ld more bytes, %ld of them from malloc", cycles, name, resident,
            allocated);
  }
}

static int passes(const char *name) {
  pid_t child;
  int outcome;
  char *args[] = {"ctest", "--run", (char *)name, NULL};
  CHECK(!posix_spawn(&child, "/proc/self/exe", NULL, NULL, args, environ) && waitpid(child, &outcome, 0) == child);
  if (WIFSIGNALED(outcome)) fprintf(stderr, "%s: %s\n", name, strsignal(WTERMSIG(outcome)));
  if (outcome) fprintf(stderr, "FAIL %s\n", name);
  return !outcome;
}

int main(int argc, char **argv) {
  int ran = 0, passed = 0;
  for (int i = 0; i < test_count; i++) {
    if (argc == 3 && !strcmp(argv[2], tests[i].name)) {
      alarm(SECONDS_PER_TEST);
      status = TF_NewStatus();
      tests[i].body();
      return 0;
    }
    if (argc == 1 || (argc == 2 && strstr(tests[i].name, argv[1]))) {
      ran++;
      passed += passes(tests[i].name);
    }
  }
  printf("%d of %d tests passed\n", passed, ran);
  return ran == 0 || passed < ran;
}
