// The objects of eager execution, as the library itself sees them.
#ifndef TENON_EAGER_H_
#define TENON_EAGER_H_

#include "base.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_unified_experimental.h"
#include "tensorflow/c/eager/dlpack.h"

typedef const TFE_CancelCallback const_TFE_CancelCallback;
typedef const TFE_ContextOptions const_TFE_ContextOptions;
typedef const TFE_Op const_TFE_Op;
typedef const TFE_OpAttrs const_TFE_OpAttrs;
typedef TF_AbstractTensor *const const_abstract_pointer;
typedef void (*tenon_deallocator)(void *data, size_t length, void *argument);

struct TFE_ContextOptions { tenon_ref ref; };
struct TFE_Executor { tenon_ref ref; };
struct TFE_CancellationManager { tenon_ref ref; };
struct TF_AbstractOp { tenon_ref ref; };
struct TF_AbstractFunction { tenon_ref ref; };

struct TFE_Context {
  tenon_ref ref;     // To a context, or to a trace if this is a TF_ExecutionContext.
  const char *task;  // Its name in a cluster, which is never freed, or NULL.
};

struct TFE_TensorHandle {
  tenon_ref ref;    // To a handle, or to a graph's output if this is a TF_AbstractTensor.
  long references;  // Atomic. They share one reference to the Go handle.
  TF_DataType dtype;
  const char *task;  // That of its context when it was made.
  tenon_ref pin;     // Atomic. Keeps the elements in place once their address has been asked for.
};

// Each of these is the struct above that has the same role.
struct TF_ExecutionContext { TFE_Context context; };
struct TF_AbstractTensor { TFE_TensorHandle handle; };

struct TF_OutputList {
  TF_AbstractTensor **items;
  int count;
  int room;  // For the results of an eager op, or -1 if it has not been set.
};

// A run of bytes that grows, and starts in place.
typedef struct tenon_bytes {
  char *data;
  size_t length, capacity;
  char first[96];
} tenon_bytes;

// An op is built without entering Go. Only execution does that.
struct TFE_Op {
  TFE_Context *context;
  const char *name;
  size_t name_length;
  bool owns_name;
  char *device;  // NULL for none.
  TFE_CancellationManager *cancellation;
  tenon_bytes inputs;  // Of TFE_TensorHandle *, each retained.
  tenon_bytes groups;  // Of tfe.Group.
  tenon_bytes attrs;   // As in tfe.Op.
};

struct TFE_OpAttrs { TFE_Op op; };

enum { TENON_NAME_UNKNOWN, TENON_NAME_OF_OP, TENON_NAME_OF_FUNCTION };

// Takes over the reference.
TFE_TensorHandle *tenon_new_handle(tenon_ref ref, TF_DataType dtype, const char *task);
// Returns an op of any name.
TFE_Op *tenon_new_op(TFE_Context *context, const char *name);
// Adds a serialized AttrValue, unless the op has one of that name.
void tenon_set_op_attr(TFE_Op *op, const char *name, const char *value, size_t length);

// Returns the calling thread's tfe.Thread, which is 0 until tenon_bind_thread. It is ended with the thread.
tenon_ref tenon_thread(void);
void tenon_bind_thread(tenon_ref thread);

// DLPack's DLManagedTensor. The first member has the layout of dlpack.Tensor.
typedef struct tenon_managed {
  uint64_t tensor[6];
  tenon_ref manager;
  void (*deleter)(struct tenon_managed *self);
} tenon_managed;

tenon_managed *tenon_new_managed(tenon_ref release);

// What Go needs to call function pointers.
void tenon_call_with(void (*callback)(void *argument), void *argument);
TFE_TensorHandle *tenon_copy_to_device(TFE_CustomDevice *device, TFE_Context *context, TFE_TensorHandle *handle,
                                       TF_Status *status, void *info);
TFE_TensorHandle *tenon_copy_from_device(TFE_CustomDevice *device, TFE_Context *context, TFE_TensorHandle *handle,
                                         const char *target, TF_Status *status, void *info);
void tenon_execute_on_device(TFE_CustomDevice *device, TFE_Op *op, int *count, TFE_TensorHandle **outputs,
                             TF_Status *status, void *info);
TFE_TensorHandle *tenon_pack_on_device(TFE_CustomDevice *device, TFE_Context *context, TFE_TensorHandle **parts,
                                       int count, TF_Status *status, void *info);
bool tenon_shall_pin(TFE_CustomDevice *device, TFE_Op *op, TF_Status *status);
int tenon_custom_rank(TFE_CustomDeviceTensorHandle *methods, void *data, TF_Status *status);
int64_t tenon_custom_dim(TFE_CustomDeviceTensorHandle *methods, void *data, int index, TF_Status *status);

#endif
