// Eager execution: ops that run as they are called, on handles.
#ifndef TENSORFLOW_C_EAGER_C_API_H_
#define TENSORFLOW_C_EAGER_C_API_H_

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// Contexts

// What happens when an op's input is on another device.
typedef enum TFE_ContextDevicePlacementPolicy {
  TFE_DEVICE_PLACEMENT_EXPLICIT = 0,          // The op fails.
  TFE_DEVICE_PLACEMENT_WARN = 1,              // It is copied, with a line on the standard error.
  TFE_DEVICE_PLACEMENT_SILENT = 2,            // It is copied. This is the default.
  TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32 = 3   // It is copied if it is int32, and otherwise the op fails.
} TFE_ContextDevicePlacementPolicy;

typedef struct TFE_ContextOptions TFE_ContextOptions;
TFE_ContextOptions *TFE_NewContextOptions(void);
void TFE_DeleteContextOptions(TFE_ContextOptions *options);
// Takes a serialized ConfigProto.
void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *proto, size_t length, TF_Status *status);
// Makes the default executor queue ops, instead of running each in its call.
void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char async);
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions *options, TFE_ContextDevicePlacementPolicy policy);

// A context owns devices, functions, resources and cached kernels. Many threads may use it at once.
typedef struct TFE_Context TFE_Context;
TFE_Context *TFE_NewContext(const TFE_ContextOptions *options, TF_Status *status);
// Waits for the ops that are queued. Handles on this process's CPUs stay valid.
void TFE_DeleteContext(TFE_Context *context);
TF_DeviceList *TFE_ContextListDevices(TFE_Context *context, TF_Status *status);
void TFE_ContextClearCaches(TFE_Context *context);

// These two are about the calling thread.
void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context *context, TFE_ContextDevicePlacementPolicy policy);
TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context *context);

// Makes the context the task of a serialized ServerDef, and adds the other tasks' devices. Those tasks drop its state
// once it has been silent for keep_alive_secs, or never if that is 0.
void TFE_ContextSetServerDef(TFE_Context *context, int keep_alive_secs, const void *proto, size_t length,
                             TF_Status *status);

// A function is copied, and is then called by its name like an op.
void TFE_ContextAddFunction(TFE_Context *context, TF_Function *function, TF_Status *status);
void TFE_ContextAddFunctionDef(TFE_Context *context, const char *proto, size_t length, TF_Status *status);
void TFE_ContextRemoveFunction(TFE_Context *context, const char *name, TF_Status *status);
unsigned char TFE_ContextHasFunction(TFE_Context *context, const char *name);

// While this is on, the graphs of the functions that run are noted. Exporting them, as a RunMetadata, forgets them.
void TFE_ContextEnableRunMetadata(TFE_Context *context);
void TFE_ContextDisableRunMetadata(TFE_Context *context);
void TFE_ContextExportRunMetadata(TFE_Context *context, TF_Buffer *out, TF_Status *status);

// Steps nest. The end of the outermost destroys the stacks and tensor arrays that were made in it.
void TFE_ContextStartStep(TFE_Context *context);
void TFE_ContextEndStep(TFE_Context *context);

// Handles

// A counted reference to a value, which may be on any device or still being computed.
typedef struct TFE_TensorHandle TFE_TensorHandle;
// Shares the tensor's buffer, except for strings. The tensor may then be deleted.
TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *tensor, TF_Status *status);
// Returns another reference, for the caller to delete.
TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle, TF_Status *status);
TFE_TensorHandle *TFE_TensorHandleCopyToDevice(TFE_TensorHandle *handle, TFE_Context *context, const char *device,
                                               TF_Status *status);
void TFE_DeleteTensorHandle(TFE_TensorHandle *handle);

// These three don't wait for the value. The names are never freed.
TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle *handle);
const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *handle, TF_Status *status);
const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *handle, TF_Status *status);

// These wait, and give -1 with an error.
int TFE_TensorHandleNumDims(TFE_TensorHandle *handle, TF_Status *status);
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *handle, TF_Status *status);
int64_t TFE_TensorHandleDim(TFE_TensorHandle *handle, int index, TF_Status *status);
// Returns the value, for the caller to delete. Its elements may be the runtime's own, and must not be written.
TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status);

// The shape that a value has on its device.
typedef struct TFE_TensorDebugInfo TFE_TensorDebugInfo;
TFE_TensorDebugInfo *TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle *handle, TF_Status *status);
void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo *info);
int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo *info);
int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo *info, int index);

// Ops

// An op, or the call of a function, as it is being described. One thread at a time may use it.
typedef struct TFE_Op TFE_Op;
TFE_Op *TFE_NewOp(TFE_Context *context, const char *name, TF_Status *status);
void TFE_DeleteOp(TFE_Op *op);
const char *TFE_OpGetName(const TFE_Op *op, TF_Status *status);
TFE_Context *TFE_OpGetContext(const TFE_Op *op, TF_Status *status);

// The name may be partial. Without one, an op runs where its resources are, or else on CPU:0.
void TFE_OpSetDevice(TFE_Op *op, const char *device, TF_Status *status);
const char *TFE_OpGetDevice(const TFE_Op *op, TF_Status *status);

// The op takes references of its own. Type and length attributes follow from the inputs.
void TFE_OpAddInput(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status);
void TFE_OpAddInputList(TFE_Op *op, TFE_TensorHandle **inputs, int count, TF_Status *status);
int TFE_OpGetFlatInputCount(const TFE_Op *op, TF_Status *status);
// The reference stays the op's.
TFE_TensorHandle *TFE_OpGetFlatInput(const TFE_Op *op, int index, TF_Status *status);

// How many tensors an argument of the op's signature stands for.
int TFE_OpGetInputLength(TFE_Op *op, const char *name, TF_Status *status);
int TFE_OpGetOutputLength(TFE_Op *op, const char *name, TF_Status *status);

TF_AttrType TFE_OpGetAttrType(TFE_Op *op, const char *name, unsigned char *is_list, TF_Status *status);
TF_AttrType TFE_OpNameGetAttrType(TFE_Context *context, const char *op, const char *name, unsigned char *is_list,
                                  TF_Status *status);

// Values are copied. An attribute keeps its first value, be that set or inferred. A negative rank is an unknown one.
void TFE_OpSetAttrString(TFE_Op *op, const char *name, const void *value, size_t length);
void TFE_OpSetAttrInt(TFE_Op *op, const char *name, int64_t value);
void TFE_OpSetAttrFloat(TFE_Op *op, const char *name, float value);
void TFE_OpSetAttrBool(TFE_Op *op, const char *name, unsigned char value);
void TFE_OpSetAttrType(TFE_Op *op, const char *name, TF_DataType value);
void TFE_OpSetAttrShape(TFE_Op *op, const char *name, const int64_t *dims, int num_dims, TF_Status *status);
void TFE_OpSetAttrTensor(TFE_Op *op, const char *name, TF_Tensor *value, TF_Status *status);
// The value is the name and the attributes of another op.
void TFE_OpSetAttrFunction(TFE_Op *op, const char *name, const TFE_Op *value);
void TFE_OpSetAttrFunctionName(TFE_Op *op, const char *name, const char *function, size_t length);
void TFE_OpSetAttrStringList(TFE_Op *op, const char *name, const void *const *values, const size_t *lengths, int count);
void TFE_OpSetAttrIntList(TFE_Op *op, const char *name, const int64_t *values, int count);
void TFE_OpSetAttrFloatList(TFE_Op *op, const char *name, const float *values, int count);
void TFE_OpSetAttrBoolList(TFE_Op *op, const char *name, const unsigned char *values, int count);
void TFE_OpSetAttrTypeList(TFE_Op *op, const char *name, const TF_DataType *values, int count);
void TFE_OpSetAttrShapeList(TFE_Op *op, const char *name, const int64_t **dims, const int *num_dims, int count,
                            TF_Status *status);
void TFE_OpSetAttrFunctionList(TFE_Op *op, const char *name, const TFE_Op **values, int count);

// Runs or queues the op. count gives the room in results, and is set to the number of new handles there. On success
// the op lets go of its inputs and keeps its attributes, so it can be given others and run again.
void TFE_Execute(TFE_Op *op, TFE_TensorHandle **results, int *count, TF_Status *status);

#ifdef __cplusplus
}
#endif

#endif
