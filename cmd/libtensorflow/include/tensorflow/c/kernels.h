// Kernels that are written in C.
#ifndef TENSORFLOW_C_KERNELS_H_
#define TENSORFLOW_C_KERNELS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_KernelBuilder TF_KernelBuilder;
typedef struct TF_OpKernelConstruction TF_OpKernelConstruction;
typedef struct TF_OpKernelContext TF_OpKernelContext;
typedef struct TF_AsyncOpKernelDoneCallback TF_AsyncOpKernelDoneCallback;

// A plugin for TF_LoadPluggableDeviceLibrary may define this, and register its kernels there.
void TF_InitKernel(void);

// create is called before a node first runs in a session or an eager context, and destroy when that is deleted. Either
// may be NULL. compute is given what create returned, and may be called on several threads at once. Only kernels for
// the device type "CPU" ever run.
TF_KernelBuilder *TF_NewKernelBuilder(const char *op, const char *device_type,
                                      void *(*create)(TF_OpKernelConstruction *),
                                      void (*compute)(void *, TF_OpKernelContext *), void (*destroy)(void *));
// This compute may return early. Its context lasts until any thread runs the callback.
TF_KernelBuilder *TF_NewAsyncKernelBuilder(
    const char *op, const char *device_type, void *(*create)(TF_OpKernelConstruction *),
    void (*compute)(void *, TF_OpKernelContext *, TF_AsyncOpKernelDoneCallback *), void (*destroy)(void *));
void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback *done);
// Limits the kernel to the nodes with this value of a type attribute.
void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder *builder, const char *attr, TF_DataType dtype, TF_Status *status);
// Limits it to the nodes whose attribute _kernel is the label.
void TF_KernelBuilder_Label(TF_KernelBuilder *builder, const char *label);
// Of the kernels that fit a node, that with the highest priority runs. The default is 0.
void TF_KernelBuilder_Priority(TF_KernelBuilder *builder, int32_t priority);
// Is recorded in the list of kernels. Every tensor that a kernel sees is in host memory anyway.
void TF_KernelBuilder_HostMemory(TF_KernelBuilder *builder, const char *argument);
// Deletes the builder, even if it fails. The name is only for messages.
void TF_RegisterKernelBuilder(const char *name, TF_KernelBuilder *builder, TF_Status *status);
// For a builder that is not to be registered.
void TF_DeleteKernelBuilder(TF_KernelBuilder *builder);

// While a kernel is being created. The first failure is that of the node.
void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction *node, TF_Status *failure);
TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction *node);
// Returns a NodeDef with the name, the op and the attributes.
TF_Buffer *TF_OpKernelConstruction_GetNodeDef(TF_OpKernelConstruction *node, TF_Status *status);
bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction *node, const char *name, TF_Status *status);
// Gives the length of a list, and the bytes of strings or the ranks of shapes added up. Either is otherwise -1.
void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction *node, const char *name, int32_t *list_size,
                                         int32_t *total_size, TF_Status *status);

// An absent attribute is NOT_FOUND, and one of another kind INVALID_ARGUMENT. Tensors are the caller's to delete.
void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction *node, const char *name, TF_DataType *value,
                                         TF_Status *status);
void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction *node, const char *name, int32_t *value,
                                          TF_Status *status);
void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction *node, const char *name, int64_t *value,
                                          TF_Status *status);
void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction *node, const char *name, float *value,
                                          TF_Status *status);
void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction *node, const char *name, TF_Bool *value,
                                         TF_Status *status);
void TF_OpKernelConstruction_GetAttrTensor(TF_OpKernelConstruction *node, const char *name, TF_Tensor **value,
                                           TF_Status *status);
// Returns a NameAttrList.
TF_Buffer *TF_OpKernelConstruction_GetAttrFunction(TF_OpKernelConstruction *node, const char *name, TF_Status *status);

// These write no more than there is room for. A string gets no final zero.
void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction *node, const char *name, char *value, size_t room,
                                           TF_Status *status);
void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction *node, const char *name, TF_DataType *values,
                                             int room, TF_Status *status);
void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction *node, const char *name, int32_t *values,
                                              int room, TF_Status *status);
void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction *node, const char *name, int64_t *values,
                                              int room, TF_Status *status);
void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction *node, const char *name, float *values, int room,
                                              TF_Status *status);
void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction *node, const char *name, TF_Bool *values, int room,
                                             TF_Status *status);
void TF_OpKernelConstruction_GetAttrTensorList(TF_OpKernelConstruction *node, const char *name, TF_Tensor **values,
                                               int room, TF_Status *status);
// The values point into the storage, which must hold all their bytes.
void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction *node, const char *name, char **values,
                                               size_t *lengths, int room, void *storage, size_t storage_size,
                                               TF_Status *status);

// While a kernel computes. The first failure is that of the run. Lists of inputs and outputs count by their tensors, an
// index out of range is OUT_OF_RANGE, and every tensor that is handed out is the caller's to delete.
void TF_OpKernelContext_Failure(TF_OpKernelContext *context, TF_Status *failure);
TF_StringView TF_GetOpKernelName(TF_OpKernelContext *context);
int TF_NumInputs(TF_OpKernelContext *context);
int TF_NumOutputs(TF_OpKernelContext *context);
// These two give 0 for an index out of range.
TF_DataType TF_InputDatatype(TF_OpKernelContext *context, int index);
TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext *context, int index);
bool TF_IsHostMemoryInput(TF_OpKernelContext *context, int index, TF_Status *status);
bool TF_IsHostMemoryOutput(TF_OpKernelContext *context, int index, TF_Status *status);
// The kernel must not write to an input.
void TF_GetInput(TF_OpKernelContext *context, int index, TF_Tensor **tensor, TF_Status *status);

// Finds the inputs that an argument of the signature stands for: from start up to stop.
typedef struct {
  size_t struct_size;
  void *priv;
  int start;
  int stop;
  TF_Status *status;
} TF_InputRange_Args;
#define TF_InputRange_Args_STRUCT_SIZE TF_OFFSET_OF_END(TF_InputRange_Args, status)
void TF_InputRange(TF_OpKernelContext *context, const char *argument, TF_InputRange_Args *range);

// An output has the content that its tensor has when the kernel ends.
void TF_SetOutput(TF_OpKernelContext *context, int index, const TF_Tensor *tensor, TF_Status *status);
TF_Tensor *TF_AllocateOutput(TF_OpKernelContext *context, int index, TF_DataType dtype, const int64_t *dims, int rank,
                             size_t length, TF_Status *status);
// Always allocates, and so gives -1 in forwarded, unless that is NULL.
TF_Tensor *TF_ForwardInputOrAllocateOutput(TF_OpKernelContext *context, const int *candidates, int candidate_count,
                                           int index, const int64_t *dims, int rank, int *forwarded, TF_Status *status);
// Returns an output that has been set or allocated.
TF_Tensor *TF_GetMutableOutput(TF_OpKernelContext *context, int index, TF_Status *status);
TF_Tensor *TF_AllocateTemp(TF_OpKernelContext *context, TF_DataType dtype, const int64_t *dims, int rank,
                           TF_AllocatorAttributes *attributes, TF_Status *status);

#ifdef __cplusplus
}
#endif

#endif
