// Dense, row-major arrays in host memory. The elements of a string tensor are TF_TString.
#ifndef TENSORFLOW_C_TF_TENSOR_H_
#define TENSORFLOW_C_TF_TENSOR_H_

#include <stdbool.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_Tensor TF_Tensor;

typedef struct TF_AllocatorAttributes {
  size_t struct_size;
  TF_Bool on_host;
} TF_AllocatorAttributes;
#define TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE TF_OFFSET_OF_END(TF_AllocatorAttributes, on_host)

// Returns a tensor over data, or over a copy if data is not aligned. The deallocator runs once, when nothing needs data
// any more. It runs too if the result is NULL, which means a bad shape or too few bytes for it.
TF_Tensor *TF_NewTensor(TF_DataType dtype, const int64_t *dims, int num_dims, void *data, size_t length,
                        void (*deallocator)(void *data, size_t length, void *argument), void *argument);
// Returns a tensor for the caller to fill, or NULL. Strings start empty, and are freed with the tensor.
TF_Tensor *TF_AllocateTensor(TF_DataType dtype, const int64_t *dims, int num_dims, size_t length);
void TF_DeleteTensor(TF_Tensor *tensor);

TF_DataType TF_TensorType(const TF_Tensor *tensor);
int TF_NumDims(const TF_Tensor *tensor);
// Gives -1 for a dimension that the tensor lacks.
int64_t TF_Dim(const TF_Tensor *tensor, int index);
int64_t TF_TensorElementCount(const TF_Tensor *tensor);
size_t TF_TensorByteSize(const TF_Tensor *tensor);
void *TF_TensorData(const TF_Tensor *tensor);

size_t TF_TensorDefaultAlignment(void);
bool TF_TensorIsAligned(const TF_Tensor *tensor);

// Changes the shape, and leaves the buffer as it is.
void TF_SetShape(TF_Tensor *tensor, const int64_t *dims, int num_dims);
// Makes to share the buffer of from, under a dtype and a shape of as many bytes.
void TF_TensorBitcastFrom(const TF_Tensor *from, TF_DataType dtype, TF_Tensor *to, const int64_t *dims, int num_dims,
                          TF_Status *status);
// Returns the tensor if it alone has its buffer, which may then be overwritten. Otherwise returns NULL.
TF_Tensor *TF_TensorMaybeMove(TF_Tensor *tensor);

#ifdef __cplusplus
}
#endif

#endif
