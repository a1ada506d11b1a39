// Shorthands for the tests of eager execution. Each ends the test if a call fails, unless it says otherwise.
#ifndef EAGER_HARNESS_H_
#define EAGER_HARNESS_H_

#include "harness.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_unified_experimental.h"
#include "tensorflow/c/eager/dlpack.h"

#define LOCAL_TASK "/job:localhost/replica:0/task:0"

static inline TFE_Context *new_context(bool async) {
  TFE_ContextOptions *options = TFE_NewContextOptions();
  TFE_ContextOptionsSetAsync(options, async);
  TFE_Context *context;
  OK(context = TFE_NewContext(options, status));
  TFE_DeleteContextOptions(options);
  return context;
}

// Deletes the tensor.
static inline TFE_TensorHandle *handle_of(TF_Tensor *tensor) {
  TFE_TensorHandle *handle;
  OK(handle = TFE_NewTensorHandle(tensor, status));
  TF_DeleteTensor(tensor);
  return handle;
}

static inline TFE_TensorHandle *float_handle(float value) { return handle_of(float_scalar(value)); }
static inline TFE_TensorHandle *int_handle(int32_t value) { return handle_of(tensor_of(TF_INT32, NULL, 0, &value)); }

// An input that is NULL is left out.
static inline TFE_Op *new_op(TFE_Context *context, const char *name, TFE_TensorHandle *a, TFE_TensorHandle *b) {
  TFE_Op *op;
  OK(op = TFE_NewOp(context, name, status));
  if (a) OK(TFE_OpAddInput(op, a, status));
  if (b) OK(TFE_OpAddInput(op, b, status));
  return op;
}

// Executes and deletes an op of at most one output, and leaves the outcome in the status.
static inline TFE_TensorHandle *try_op(TFE_Op *op) {
  TFE_TensorHandle *result = NULL;
  TFE_Execute(op, &result, &(int){1}, status);
  TFE_DeleteOp(op);
  return result;
}

static inline TFE_TensorHandle *run_op(TFE_Op *op) {
  TFE_TensorHandle *result;
  OK(result = try_op(op));
  return result;
}

// Returns the first element, and deletes the handle.
static inline float take_float(TFE_TensorHandle *handle) {
  TF_Tensor *tensor;
  OK(tensor = TFE_TensorHandleResolve(handle, status));
  TFE_DeleteTensorHandle(handle);
  CHECK_INT(TF_TensorType(tensor), TF_FLOAT);
  float value = *(float *)TF_TensorData(tensor);
  TF_DeleteTensor(tensor);
  return value;
}

// Traces a function of one float that applies an op to it, and adds that to an eager context.
static inline void add_unary_function(TFE_Context *context, const char *name, const char *type) {
  TF_ExecutionContext *trace = TF_CreateFunction(name, status);
  TF_AbstractTensor *x = TF_AddFunctionParameter(trace, TF_FLOAT, (TF_Shape){-1, NULL}, status);
  TF_AbstractOp *op = TF_NewAbstractOp(trace);
  TF_OutputList *results = TF_NewOutputList();
  TF_AbstractFunction *function;
  OK(TF_AbstractOpSetOpType(op, type, status));
  OK(TF_AbstractOpSetOpName(op, "only", status));
  OK(TF_ExecuteOperation(op, 1, &x, results, status));
  OK(function = TF_FinalizeFunction(trace, results, status));
  OK(TF_ExecutionContextRegisterFunction((TF_ExecutionContext *)context, function, status));
  TF_DeleteAbstractFunction(function);
  TF_DeleteAbstractTensor(TF_OutputListGet(results, 0));
  TF_DeleteAbstractTensor(x);
  TF_DeleteOutputList(results);
  TF_DeleteAbstractOp(op);
}

// A custom device whose tensors are handles on the CPU, and which has all its ops run there.
#define MIRROR LOCAL_TASK "/device:MIRROR:0"
extern int mirror_tensors;  // That are alive.
void add_mirror(TFE_Context *context, bool (*shall_pin)(const TFE_Op *, TF_Status *));

#endif
