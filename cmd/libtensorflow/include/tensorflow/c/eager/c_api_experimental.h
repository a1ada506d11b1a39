// The parts of eager execution that TensorFlow doesn't promise to keep.
#ifndef TENSORFLOW_C_EAGER_C_API_EXPERIMENTAL_H_
#define TENSORFLOW_C_EAGER_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/c/eager/tfe_monitoring.h"

#ifdef __cplusplus
extern "C" {
#endif

// Contexts

// Lets an op that asks for an absent device run on a CPU.
void TFE_ContextSetSoftDevicePlacement(TFE_Context *context, unsigned char on, TF_Status *status);
void TFE_ContextGetFunctionDef(TFE_Context *context, const char *name, TF_Buffer *out, TF_Status *status);
// The caller deletes the result.
TF_Function *TFE_ContextGetFunction(TFE_Context *context, const char *name, TF_Status *status);

// Like TFE_ContextSetServerDef. Each try waits so long for the tasks, and clear_others has them drop other clients.
void TFE_ContextSetServerDefWithTimeout(TFE_Context *context, int keep_alive_secs, const void *proto, size_t length,
                                        int64_t timeout_ms, TF_Status *status, bool clear_others);
void TFE_ContextSetServerDefWithTimeoutAndRetries(TFE_Context *context, int keep_alive_secs, const void *proto,
                                                  size_t length, int64_t timeout_ms, int retries, TF_Status *status,
                                                  bool clear_others);
// Adds and removes tasks. Those that stay keep their state, and after a failure the old cluster goes on working.
void TFE_ContextUpdateServerDef(TFE_Context *context, int keep_alive_secs, const void *proto, size_t length,
                                TF_Status *status);
void TFE_ContextUpdateServerDefWithTimeout(TFE_Context *context, int keep_alive_secs, const void *proto, size_t length,
                                           int64_t timeout_ms, TF_Status *status);
bool TFE_ContextCheckAlive(TFE_Context *context, const char *task, TF_Status *status);

// Executors

// An async executor queues ops and runs them in order. Its first error fails all that are queued and all later ones,
// until it is cleared. A limit above 0 blocks the caller while so many are unfinished. streaming changes nothing.
typedef struct TFE_Executor TFE_Executor;
TFE_Executor *TFE_NewExecutor(bool async, bool streaming, int in_flight_limit);
// Doesn't wait. Queued ops still run, and threads that have the executor keep it.
void TFE_DeleteExecutor(TFE_Executor *executor);
bool TFE_ExecutorIsAsync(TFE_Executor *executor);
void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor *executor, TF_Status *status);
void TFE_ExecutorClearError(TFE_Executor *executor);

// These two are about the calling thread. The caller deletes the second's result.
void TFE_ContextSetExecutorForThread(TFE_Context *context, TFE_Executor *executor);
TFE_Executor *TFE_ContextGetExecutorForThread(TFE_Context *context);
// Waits for all threads' executors and for other tasks, and gives the first error, which it clears.
void TFE_ContextAsyncWait(TFE_Context *context, TF_Status *status);

// Cancellation

typedef struct TFE_CancellationManager TFE_CancellationManager;
typedef int64_t TFE_CancellationToken;
typedef struct TFE_CancelCallback {
  void (*callback)(void *context);
  void *context;
} TFE_CancelCallback;

TFE_CancellationManager *TFE_NewCancellationManager(void);
// Cancels first, if any callback is still registered.
void TFE_DeleteCancellationManager(TFE_CancellationManager *manager);
// Ends the ops that carry the manager, and runs its callbacks on this thread. It is for good.
void TFE_CancellationManagerStartCancel(TFE_CancellationManager *manager);
bool TFE_CancellationManagerIsCancelling(TFE_CancellationManager *manager);
bool TFE_CancellationManagerIsCancelled(TFE_CancellationManager *manager);
TFE_CancellationToken TFE_CancellationManagerGetToken(TFE_CancellationManager *manager);
// These three give false once cancelling has begun. The second then waits for the callbacks, so none may call it.
bool TFE_CancellationManagerRegisterCallback(TFE_CancellationManager *manager, TFE_CancellationToken token,
                                             const TFE_CancelCallback *callback, const char *name);
bool TFE_CancellationManagerDeregisterCallback(TFE_CancellationManager *manager, TFE_CancellationToken token);
bool TFE_CancellationManagerTryDeregisterCallback(TFE_CancellationManager *manager, TFE_CancellationToken token);
// The manager must outlive the op.
void TFE_OpSetCancellationManager(TFE_Op *op, TFE_CancellationManager *manager, TF_Status *status);

// Handles

// Returns a tensor for the caller to fill, and then to give to TFE_NewTensorHandleFromTensor.
TF_Tensor *TFE_AllocateHostTensor(TFE_Context *context, TF_DataType dtype, const int64_t *dims, int num_dims,
                                  TF_Status *status);
TFE_TensorHandle *TFE_NewTensorHandleFromTensor(TFE_Context *context, TF_Tensor *tensor, TF_Status *status);
// Wraps memory for a CPU of this process. The deallocator runs once: after the last use, or at once on failure.
TFE_TensorHandle *TFE_NewTensorHandleFromDeviceMemory(TFE_Context *context, const char *device, TF_DataType dtype,
                                                      const int64_t *dims, int num_dims, void *data, size_t length,
                                                      void (*deallocator)(void *data, size_t length, void *argument),
                                                      void *argument, TF_Status *status);
// Joins handles, so that each op sees the part on its own device.
TFE_TensorHandle *TFE_CreatePackedTensorHandle(TFE_Context *context, TFE_TensorHandle **parts, int *count,
                                               TF_Status *status);

// Waits, and gives the elements, which stay there while the handle lives. On a custom device it gives the data that
// the handle was made with.
void *TFE_TensorHandleDevicePointer(TFE_TensorHandle *handle, TF_Status *status);
size_t TFE_TensorHandleDeviceMemorySize(TFE_TensorHandle *handle, TF_Status *status);
const char *TFE_TensorHandleDeviceType(TFE_TensorHandle *handle, TF_Status *status);
int TFE_TensorHandleDeviceID(TFE_TensorHandle *handle, TF_Status *status);
// Waits, and gives the error of the op that was to compute the value.
void TFE_TensorHandleGetStatus(TFE_TensorHandle *handle, TF_Status *status);

// Ops

// Makes an op like a new one of the same context. device may be NULL.
void TFE_OpReset(TFE_Op *op, const char *name, const char *device, TF_Status *status);
// Takes a serialized AttrValue.
void TFE_OpSetAttrValueProto(const TFE_Op *op, const char *name, const void *proto, size_t length, TF_Status *status);

// An op's attributes, which are valid while it lives.
typedef struct TFE_OpAttrs TFE_OpAttrs;
const TFE_OpAttrs *TFE_OpGetAttrs(const TFE_Op *op);
// Adds those that the op doesn't have yet.
void TFE_OpAddAttrs(TFE_Op *op, const TFE_OpAttrs *attrs);
// Writes a NameAttrList.
void TFE_OpAttrsSerialize(const TFE_OpAttrs *attrs, TF_Buffer *out, TF_Status *status);

// Custom devices

#define TFE_CUSTOM_DEVICE_VERSION 4

// C++ callers may leave these members out.
#ifdef __cplusplus
#define TENON_DEFAULT(value) = value
#else
#define TENON_DEFAULT(value)
#endif

// A device that gets the ops which name it or have an input on it. Its callbacks run on the caller's thread, and may
// call the library. Handles that they are given stay the runtime's, and those that they return become the runtime's.
typedef struct TFE_CustomDevice {
  int version TENON_DEFAULT(TFE_CUSTOM_DEVICE_VERSION);
  TFE_TensorHandle *(*copy_tensor_to_device)(TFE_Context *context, TFE_TensorHandle *tensor, TF_Status *status,
                                             void *device_info);
  TFE_TensorHandle *(*copy_tensor_from_device)(TFE_Context *context, TFE_TensorHandle *tensor, const char *target,
                                               TF_Status *status, void *device_info);
  void (*execute)(const TFE_Op *op, int *count, TFE_TensorHandle **results, TF_Status *status, void *device_info);
  // Runs once: with the context's deletion, or when the registration fails.
  void (*delete_device)(void *device_info);
  // The last two may be NULL.
  TFE_TensorHandle *(*pack)(TFE_Context *context, TFE_TensorHandle **parts, int count, TF_Status *status,
                            void *device_info) TENON_DEFAULT(nullptr);
  // Returning false sends an op that names no device elsewhere. The op has no inputs yet.
  bool (*shall_pin_to_this_device)(const TFE_Op *op, TF_Status *status) TENON_DEFAULT(nullptr);
} TFE_CustomDevice;

// The name must be a full one.
void TFE_RegisterCustomDevice(TFE_Context *context, TFE_CustomDevice device, const char *name, void *device_info,
                              TF_Status *status);
bool TFE_IsCustomDevice(TFE_Context *context, const char *name);

typedef struct TFE_CustomDeviceTensorHandleMethods {
  int version TENON_DEFAULT(TFE_CUSTOM_DEVICE_VERSION);
  int (*num_dims)(void *data, TF_Status *status);
  int64_t (*dim)(void *data, int index, TF_Status *status);
  void (*deallocator)(void *data);
  // Nothing in the C API asks for a summary, so this is never called.
  TF_Buffer *(*summarize)(void *data, TF_Status *status) TENON_DEFAULT(nullptr);
} TFE_CustomDeviceTensorHandle;

#undef TENON_DEFAULT

// Returns a handle on a custom device. The deallocator runs once: after the last use, or at once on failure.
TFE_TensorHandle *TFE_NewCustomDeviceTensorHandle(TFE_Context *context, const char *device, TF_DataType dtype,
                                                  void *data, TFE_CustomDeviceTensorHandle methods, TF_Status *status);

#ifdef __cplusplus
}
#endif

#endif
