// Runs of bytes, which mostly hold serialized protocol buffers.
#ifndef TENSORFLOW_C_TF_BUFFER_H_
#define TENSORFLOW_C_TF_BUFFER_H_

#include <stddef.h>

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Buffer {
  const void *data;
  size_t length;
  void (*data_deallocator)(void *data, size_t length);  // Called by TF_DeleteBuffer, unless NULL.
} TF_Buffer;

// Returns an empty buffer, as calls that write to one need.
TF_Buffer *TF_NewBuffer(void);
// Returns a buffer with a copy of the bytes.
TF_Buffer *TF_NewBufferFromString(const void *data, size_t length);
void TF_DeleteBuffer(TF_Buffer *buffer);
TF_Buffer TF_GetBuffer(TF_Buffer *buffer);

#ifdef __cplusplus
}
#endif

#endif
