// A small harness for tests of the C API. Each test runs in a process of its own, and ends at its first failure.
#ifndef HARNESS_H_
#define HARNESS_H_

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

// The status for a test's main thread to pass to calls.
extern TF_Status *status;

void add_test(const char *name, void (*body)(void));
void fail_at(const char *file, int line, const char *format, ...) __attribute__((noreturn, format(printf, 3, 4)));
void expect_code(const char *file, int line, const char *call, TF_Code want);

#define TEST(name)                                                                            \
  static void test_##name(void);                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_test(#name, test_##name); } \
  static void test_##name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "not true: %s", #condition))

#define CHECK_INT(got, want)                                                                      \
  do {                                                                                            \
    long long got_ = (got), want_ = (want);                                                       \
    if (got_ != want_) fail_at(__FILE__, __LINE__, "%s is %lld, want %lld", #got, got_, want_);   \
  } while (0)

#define CHECK_TEXT(got, want)                                                                             \
  do {                                                                                                    \
    const char *got_ = (got), *want_ = (want);                                                            \
    if (!got_ || strcmp(got_, want_)) {                                                                   \
      fail_at(__FILE__, __LINE__, "%s is \"%s\", want \"%s\"", #got, got_ ? got_ : "(NULL)", want_);      \
    }                                                                                                     \
  } while (0)

// These run a statement that passes `status`, and check the code that it leaves there.
#define FAILS(code, ...)                                  \
  do {                                                    \
    TF_SetStatus(status, TF_UNKNOWN, "it was never set"); \
    __VA_ARGS__;                                          \
    expect_code(__FILE__, __LINE__, #__VA_ARGS__, code);  \
  } while (0)
#define OK(...) FAILS(TF_OK, __VA_ARGS__)

// Two arguments: an array of sizes, and their number.
#define DIMS(...) (const int64_t[]){__VA_ARGS__}, (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

// Returns a tensor with a copy of the elements, whose dtype has a fixed size.
TF_Tensor *tensor_of(TF_DataType dtype, const int64_t *dims, int rank, const void *elements);
TF_Tensor *float_scalar(float value);

// A deallocator that adds one to the int at counter.
void count_call(void *data, size_t length, void *counter);

// Repeats a cycle of creating and deleting, $CYCLES times or 100,000, and fails if the process keeps growing.
#define CHECK_FLAT(cycle) check_flat(__FILE__, __LINE__, #cycle, cycle)
void check_flat(const char *file, int line, const char *name, void (*cycle)(void));

#endif
