// Shorthands for the tests of graphs and sessions. Each ends the test if a call fails, unless it says otherwise.
#ifndef GRAPH_HARNESS_H_
#define GRAPH_HARNESS_H_

#include "harness.h"
#include "tensorflow/c/c_api_experimental.h"

static inline TF_Output finished(TF_OperationDescription *d) {
  TF_Operation *oper;
  OK(oper = TF_FinishOperation(d, status));
  return (TF_Output){oper, 0};
}

static inline TF_Output float_input(TF_Graph *graph, const char *name) {
  TF_OperationDescription *d = TF_NewOperation(graph, "Placeholder", name);
  TF_SetAttrType(d, "dtype", TF_FLOAT);
  return finished(d);
}

static inline TF_Output float_constant(TF_Graph *graph, const char *name, float value) {
  TF_OperationDescription *d = TF_NewOperation(graph, "Const", name);
  TF_Tensor *tensor = float_scalar(value);
  TF_SetAttrType(d, "dtype", TF_FLOAT);
  OK(TF_SetAttrTensor(d, "value", tensor, status));
  TF_DeleteTensor(tensor);
  return finished(d);
}

// The operation is named after its type. The second input may be {NULL}.
static inline TF_Output applied(TF_Graph *graph, const char *type, TF_Output a, TF_Output b) {
  TF_OperationDescription *d = TF_NewOperation(graph, type, type);
  TF_AddInput(d, a);
  if (b.oper) TF_AddInput(d, b);
  return finished(d);
}

#define NONE ((TF_Output){NULL, 0})

static inline TF_Session *session_at(TF_Graph *graph, const char *target) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_Session *session;
  TF_SetTarget(options, target);
  OK(session = TF_NewSession(graph, options, status));
  TF_DeleteSessionOptions(options);
  return session;
}

// Returns the first element, and deletes the tensor.
static inline float first_float(TF_Tensor *tensor) {
  float value = *(float *)TF_TensorData(tensor);
  TF_DeleteTensor(tensor);
  return value;
}

// Leaves the outcome in the status, and gives 0 on a failure.
static inline float try_run(TF_Session *session, TF_Output feed, float value, TF_Output fetch) {
  TF_Tensor *in = float_scalar(value), *out;
  TF_SessionRun(session, NULL, &feed, &in, 1, &fetch, &out, 1, NULL, 0, NULL, status);
  TF_DeleteTensor(in);
  return out ? first_float(out) : 0;
}

#endif
