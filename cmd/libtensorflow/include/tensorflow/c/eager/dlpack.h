// Exchanging tensors with other libraries without copying. Each void pointer is DLPack's DLManagedTensor.
#ifndef TENSORFLOW_C_EAGER_DLPACK_H_
#define TENSORFLOW_C_EAGER_DLPACK_H_

#include "tensorflow/c/eager/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// Shares the memory of a handle on a CPU, until the result's deleter is called.
void *TFE_HandleToDLPack(TFE_TensorHandle *handle, TF_Status *status);
// Borrows a compact, row-major array, and calls its deleter after the last use. After an error it stays the caller's.
TFE_TensorHandle *TFE_HandleFromDLPack(void *managed, TF_Status *status, TFE_Context *context);
void TFE_CallDLManagedTensorDeleter(void *managed);

#ifdef __cplusplus
}

// TensorFlow declares these in its namespace.
namespace tensorflow {
using ::TFE_CallDLManagedTensorDeleter;
using ::TFE_HandleFromDLPack;
using ::TFE_HandleToDLPack;
const char *const kDlTensorCapsuleName = "dltensor";
}
#endif

#endif
