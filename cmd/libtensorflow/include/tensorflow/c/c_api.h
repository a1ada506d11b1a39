// The main header of the C API. A function that takes a status always sets it, and a delete accepts NULL.
#ifndef TENSORFLOW_C_C_API_H_
#define TENSORFLOW_C_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

// The version of TensorFlow whose API this is.
const char *TF_Version(void);

// Gives to the value of a serialized TensorProto.
void TF_TensorFromProto(const TF_Buffer *from, TF_Tensor *to, TF_Status *status);

// Text that someone else owns, and that need not end in a zero.
typedef struct TF_StringView {
  const char *data;
  size_t len;
} TF_StringView;

#ifdef __cplusplus
}
#endif

#endif
