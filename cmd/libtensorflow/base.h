// References to Go values, statuses, buffers and tensors, as the library itself sees them.
#ifndef TENON_BASE_H_
#define TENON_BASE_H_

#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

// Names by which an exported Go function takes a pointer to const.
typedef const char const_char;
typedef const void const_void;
typedef const float const_float;
typedef const int const_int;
typedef const int64_t const_int64_t;
typedef const size_t const_size_t;
typedef const unsigned char const_uchar;
typedef const char *const const_string;  // An element of const char *const *.
typedef const void *const const_pointer;
typedef const int64_t *const const_dims;
typedef const TF_Buffer const_TF_Buffer;
typedef const TF_DataType const_TF_DataType;
typedef const TF_Status const_TF_Status;
typedef const TF_Tensor const_TF_Tensor;
typedef TF_Tensor *const const_tensor_pointer;

// The number of a Go value, or 0 for none.
typedef uintptr_t tenon_ref;

// These are for small things: like Go's allocator, they end the process when there is no memory.
void *tenon_allocate(size_t count, size_t size);  // Zeroed.
void *tenon_resize(void *memory, size_t size);
char *tenon_copy_text(const char *text);  // NULL is "".

typedef struct tenon_payload {
  struct tenon_payload *next;
  char *key, *value;
} tenon_payload;

struct TSL_Status {
  TF_Code code;
  char *message;  // NULL for OK.
  tenon_payload *payloads;
};

// Takes over message, which is from malloc or NULL. Like the next two, it accepts NULL for the status.
void tenon_set_status(TF_Status *status, TF_Code code, char *message);
void tenon_fail(TF_Status *status, TF_Code code, const char *format, ...) __attribute__((format(printf, 3, 4)));
static inline void tenon_succeed(TF_Status *status) {
  if (status && status->code != TF_OK) tenon_set_status(status, TF_OK, NULL);
}

// Gives an empty buffer a copy of data.
void tenon_fill_buffer(TF_Buffer *buffer, const void *data, size_t length);

enum { TENON_ALIGNMENT = 64, TENON_MAX_RANK = 254, TENON_INLINE_RANK = 4 };

// The memory of one or more tensors. With neither a deallocator nor a loan, the data is part of this block.
typedef struct tenon_buffer {
  void *data;
  size_t length;
  long references;  // Atomic.
  void (*deallocator)(void *data, size_t length, void *argument);
  void *argument;
  tenon_ref loan;  // Keeps the Go tensor that has the elements.
  bool owned;      // The data is from TF_AllocateTensor.
  bool strings;    // Owned TF_TString cells, whose heap blocks go with it.
} tenon_buffer;

struct TF_Tensor {
  TF_DataType dtype;
  int rank;
  int64_t *dims;  // inline_dims, or from malloc.
  tenon_buffer *buffer;
  int64_t inline_dims[TENON_INLINE_RANK];
};

void tenon_retain_buffer(tenon_buffer *buffer);
void tenon_release_buffer(tenon_buffer *buffer);

// Returns another tensor over the same buffer.
TF_Tensor *tenon_alias_tensor(const TF_Tensor *tensor);
// Is like TF_NewTensor, but never copies.
TF_Tensor *tenon_wrap_tensor(TF_DataType dtype, const int64_t *dims, int rank, void *data, size_t length,
                             void (*deallocator)(void *data, size_t length, void *argument), void *argument);
// Returns a tensor over pinned memory, and takes over the loan. With a pointer, cgo would inspect all of its object.
TF_Tensor *tenon_borrow_tensor(TF_DataType dtype, const int64_t *dims, int rank, uintptr_t data, size_t length,
                               tenon_ref loan);
// Gives to the value of from, and deletes from.
void tenon_replace_tensor(TF_Tensor *to, TF_Tensor *from);

typedef struct tenon_span {
  const char *data;
  size_t length;
} tenon_span;

void tenon_locate_strings(const TF_TString *cells, tenon_span *spans, size_t count);

#endif
