// One interface for code that runs eagerly or is traced into a function.
#ifndef TENSORFLOW_C_EAGER_C_API_UNIFIED_EXPERIMENTAL_H_
#define TENSORFLOW_C_EAGER_C_API_UNIFIED_EXPERIMENTAL_H_

#include "tensorflow/c/eager/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TF_ExecutionContext TF_ExecutionContext;
typedef struct TF_AbstractTensor TF_AbstractTensor;
typedef struct TF_AbstractOp TF_AbstractOp;
typedef struct TF_AbstractFunction TF_AbstractFunction;
typedef struct TF_OutputList TF_OutputList;

// An unknown rank or size is -1.
typedef struct TF_Shape {
  int num_dims;
  int64_t *dim_sizes;
} TF_Shape;

TF_ExecutionContext *TF_NewEagerExecutionContext(TFE_ContextOptions *options, TF_Status *status);
void TF_DeleteExecutionContext(TF_ExecutionContext *context);

// These three give the same object under another type, so only one of the two is deleted.
TFE_Context *TF_ExecutionContextGetTFEContext(TF_ExecutionContext *context, TF_Status *status);
TF_AbstractTensor *TF_CreateAbstractTensorFromEagerTensor(TFE_TensorHandle *handle, TF_Status *status);
TFE_TensorHandle *TF_AbstractTensorGetEagerTensor(TF_AbstractTensor *tensor, TF_Status *status);
void TF_DeleteAbstractTensor(TF_AbstractTensor *tensor);

// The only tracer is "graphdef".
void TF_SetTracingImplementation(const char *name, TF_Status *status);
// Returns a context whose ops are added to a function.
TF_ExecutionContext *TF_CreateFunction(const char *name, TF_Status *status);
TF_AbstractTensor *TF_AddFunctionParameter(TF_ExecutionContext *trace, TF_DataType dtype, TF_Shape shape,
                                           TF_Status *status);
// Deletes the trace, even if it fails.
TF_AbstractFunction *TF_FinalizeFunction(TF_ExecutionContext *trace, TF_OutputList *results, TF_Status *status);
void TF_DeleteAbstractFunction(TF_AbstractFunction *function);
// Lets an eager context call the function by its name.
void TF_ExecutionContextRegisterFunction(TF_ExecutionContext *context, TF_AbstractFunction *function,
                                         TF_Status *status);

// An op gets its type, then in a trace its name, and then its attributes. A name that is taken gets a suffix.
TF_AbstractOp *TF_NewAbstractOp(TF_ExecutionContext *context);
void TF_DeleteAbstractOp(TF_AbstractOp *op);
void TF_AbstractOpSetOpType(TF_AbstractOp *op, const char *type, TF_Status *status);
void TF_AbstractOpSetOpName(TF_AbstractOp *op, const char *name, TF_Status *status);
void TF_AbstractOpSetAttrType(TF_AbstractOp *op, const char *name, TF_DataType value, TF_Status *status);
// Replaces what the list holds with new tensors, for the caller to delete.
void TF_ExecuteOperation(TF_AbstractOp *op, int count, TF_AbstractTensor *const *inputs, TF_OutputList *results,
                         TF_Status *status);

// A list doesn't own its tensors.
TF_OutputList *TF_NewOutputList(void);
void TF_DeleteOutputList(TF_OutputList *list);
// Empties the list, and makes room for the results of an eager op.
void TF_OutputListSetNumOutputs(TF_OutputList *list, int count, TF_Status *status);
int TF_OutputListNumOutputs(TF_OutputList *list);
TF_AbstractTensor *TF_OutputListGet(TF_OutputList *list, int index);
void TF_OutputListPushBack(TF_OutputList *list, TF_AbstractTensor *tensor, TF_Status *status);

#ifdef __cplusplus
}
#endif

#endif
