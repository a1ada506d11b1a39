// Eager ops, handles, executors and functions.
#include <pthread.h>

#include "eager_harness.h"

TEST(eager_attribute_keeps_its_first_value) {
  TFE_Op *op = new_op(new_context(false), "LeakyRelu", float_handle(-4), NULL);
  TFE_OpSetAttrFloat(op, "alpha", 0.5);
  TFE_OpSetAttrFloat(op, "alpha", 0.25);
  TFE_OpSetAttrType(op, "T", TF_DOUBLE);  // The input came first.
  CHECK(take_float(run_op(op)) == -2);

  op = new_op(new_context(false), "Neg", NULL, NULL);
  TFE_OpSetAttrType(op, "T", TF_DOUBLE);
  OK(TFE_OpAddInput(op, float_handle(1), status));
  FAILS(TF_INVALID_ARGUMENT, try_op(op));
  CHECK_TEXT(TF_Message(status), "Neg: input 0 must be float64, and is float32");
}

TEST(eager_op_keeps_its_inputs_until_it_succeeds) {
  TFE_TensorHandle *result;
  TFE_Op *op = new_op(new_context(false), "Neg", float_handle(1), NULL);
  FAILS(TF_INVALID_ARGUMENT, TFE_Execute(op, &result, &(int){0}, status));
  OK(TFE_Execute(op, &result, &(int){1}, status));
  CHECK_INT(TFE_OpGetFlatInputCount(op, status), 0);
  OK(TFE_OpAddInput(op, result, status));
  CHECK(take_float(run_op(op)) == 1);
}

TEST(eager_op_grows_past_its_inline_room) {
  enum { N = 300 };
  TFE_Context *context = new_context(false);
  TFE_TensorHandle *terms[N];
  float bounds[N];
  for (int i = 0; i < N; i++) terms[i] = float_handle(bounds[i] = i);
  TFE_Op *op = new_op(context, "AddN", NULL, NULL);
  OK(TFE_OpAddInputList(op, terms, N, status));
  CHECK(take_float(run_op(op)) == N * (N - 1) / 2);

  op = new_op(context, "Bucketize", terms[200], NULL);
  TFE_OpSetAttrFloatList(op, "boundaries", bounds, N);
  TFE_OpSetAttrFloatList(op, "boundaries", bounds, 1);
  CHECK_INT(*(int32_t *)TFE_TensorHandleDevicePointer(run_op(op), status), 201);
}

TEST(eager_strings_go_in_and_out) {
  const char *text = "a string that is too long\0for its cell";
  TF_Tensor *tensor = TF_AllocateTensor(TF_STRING, NULL, 0, sizeof(TF_TString));
  TF_StringCopy(TF_TensorData(tensor), text, 38);
  TFE_TensorHandle *x = handle_of(tensor);
  TFE_Op *op = new_op(new_context(false), "StringJoin", NULL, NULL);
  OK(TFE_OpAddInputList(op, (TFE_TensorHandle *[]){x, x}, 2, status));
  TFE_OpSetAttrString(op, "separator", "\0", 1);
  OK(tensor = TFE_TensorHandleResolve(run_op(op), status));
  CHECK_INT(TF_StringGetSize(TF_TensorData(tensor)), 77);
  CHECK(!memcmp(TF_StringGetDataPointer(TF_TensorData(tensor)) + 38, "\0a string", 9));
  FAILS(TF_INVALID_ARGUMENT, TFE_TensorHandleDevicePointer(x, status));
}

TEST(eager_resource_passes_through_a_tensor) {
  TFE_Context *context = new_context(false);
  TFE_Op *op = new_op(context, "VarHandleOp", NULL, NULL);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  OK(TFE_OpSetAttrShape(op, "shape", NULL, 0, status));
  TFE_TensorHandle *variable = run_op(op);
  run_op(new_op(context, "AssignVariableOp", variable, float_handle(7)));
  op = new_op(context, "ReadVariableOp", handle_of(TFE_TensorHandleResolve(variable, status)), NULL);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  CHECK(take_float(run_op(op)) == 7);
  FAILS(TF_INVALID_ARGUMENT, TFE_NewTensorHandle(TF_AllocateTensor(TF_RESOURCE, NULL, 0, 8), status));
}

TEST(eager_misuse_is_an_error) {
  TFE_Context *context = new_context(false);
  TFE_TensorHandle *x = float_handle(1), *result;
  TFE_Op *op = new_op(context, "Neg", x, NULL);
  FAILS(TF_INVALID_ARGUMENT, TFE_NewOp(NULL, "Neg", status));
  FAILS(TF_NOT_FOUND, TFE_NewOp(context, NULL, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_OpAddInput(op, NULL, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_OpAddInput(NULL, x, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_OpAddInputList(op, &x, -1, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_OpGetFlatInput(op, 1, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_Execute(NULL, &result, &(int){1}, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_Execute(op, NULL, &(int){1}, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_Execute(op, &result, &(int){-1}, status));
  FAILS(TF_INVALID_ARGUMENT, CHECK_INT(TFE_TensorHandleDim(x, 0, status), -1));
  FAILS(TF_INVALID_ARGUMENT, CHECK_INT(TFE_TensorHandleNumElements(NULL, status), -1));
  FAILS(TF_INVALID_ARGUMENT, TFE_NewTensorHandleFromScalar(TF_DOUBLE, &(float){1}, 4, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_AllocateHostTensor(context, TF_FLOAT, DIMS(-1), status));
  FAILS(TF_INVALID_ARGUMENT, TFE_HandleFromDLPack(NULL, status, context));
  FAILS(TF_INVALID_ARGUMENT, TFE_ContextCheckAlive(context, LOCAL_TASK, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_ContextSetServerDef(context, 0, "", 0, status));
  FAILS(TF_UNIMPLEMENTED, TFE_NewTensorHandle(TF_AllocateTensor(TF_INT4, NULL, 0, 1), status));
  TF_Tensor *short_of_bytes = float_scalar(1);
  TF_SetShape(short_of_bytes, DIMS(2));
  FAILS(TF_INVALID_ARGUMENT, TFE_NewTensorHandle(short_of_bytes, status));
  CHECK(take_float(run_op(op)) == -1);
}

TEST(eager_device_memory_is_given_back_on_failure) {
  _Alignas(64) static char data[16];
  TFE_Context *context = new_context(false);
  int released = 0;
#define WRAP(context, dtype, at, length) \
  TFE_NewTensorHandleFromDeviceMemory(context, "CPU:0", dtype, DIMS(2), at, length, count_call, &released, status)
  FAILS(TF_INVALID_ARGUMENT, WRAP(context, TF_FLOAT, data, 7));
  FAILS(TF_INVALID_ARGUMENT, WRAP(context, TF_FLOAT, data + 1, 8));
  FAILS(TF_INVALID_ARGUMENT, WRAP(context, TF_VARIANT, data, 8));
  FAILS(TF_INVALID_ARGUMENT, WRAP(NULL, TF_FLOAT, data, 8));
  CHECK_INT(released, 4);
  CHECK(TFE_TensorHandleDevicePointer(WRAP(context, TF_FLOAT, data + 4, 8), status) == data + 4);
}

TEST(eager_queued_op_holds_the_callers_memory) {
  _Alignas(64) static float data[2000] = {3};
  TFE_Context *context = new_context(true);
  int released = 0;
  TFE_TensorHandle *x = handle_of(TF_NewTensor(TF_FLOAT, DIMS(2000), data, sizeof data, count_call, &released));
  TFE_TensorHandle *negated = run_op(new_op(context, "Neg", x, NULL));
  TF_Tensor *resolved = TFE_TensorHandleResolve(x, status);
  TFE_DeleteTensorHandle(x);
  TFE_DeleteContext(context);
  CHECK(TF_TensorData(resolved) == data && !released);
  TF_DeleteTensor(resolved);
  CHECK_INT(released, 1);
  CHECK(take_float(negated) == -3);
}

TEST(eager_shapes_follow_from_known_values) {
  TF_ShapeAndTypeList *in = TF_NewShapeAndTypeList(2), *as_shapes = TF_NewShapeAndTypeList(2), *out;
  TF_ShapeAndTypeListSetShape(in, 0, DIMS(6));
  TF_ShapeAndTypeListSetShape(in, 1, DIMS(2));
  TF_ShapeAndTypeListSetShape(as_shapes, 1, DIMS(3, 2));
  TF_Tensor *values[] = {NULL, tensor_of(TF_INT64, DIMS(2), (int64_t[]){-1, 3})};
  TFE_Op *op = new_op(new_context(false), "Reshape", NULL, NULL);
  OK(TFE_InferShapes(op, in, values, NULL, NULL, &out, NULL, status));
  CHECK(out->items[0].num_dims == 2 && out->items[0].dims[0] == 2);
  OK(TFE_InferShapes(op, in, NULL, as_shapes, NULL, &out, NULL, status));
  CHECK(out->items[0].num_dims == 2 && out->items[0].dims[0] == 3);
  TF_ShapeAndTypeListSetUnknownShape(in, 1);
  OK(TFE_InferShapes(op, in, NULL, NULL, NULL, &out, NULL, status));
  CHECK_INT(out->items[0].num_dims, -1);
}

static TFE_Op *call_through(TFE_Context *context, const char *function, float x) {
  TFE_Op *op = new_op(context, "PartitionedCall", NULL, NULL);
  OK(TFE_OpAddInputList(op, (TFE_TensorHandle *[]){float_handle(x)}, 1, status));
  TFE_OpSetAttrTypeList(op, "Tout", (TF_DataType[]){TF_FLOAT}, 1);
  TFE_OpSetAttrFunctionName(op, "f", function, strlen(function));
  return op;
}

TEST(eager_op_sees_its_function_come_and_change) {
  TFE_Context *context = new_context(false);
  FAILS(TF_NOT_FOUND, try_op(call_through(context, "f", 3)));
  add_unary_function(context, "f", "Square");
  CHECK(take_float(run_op(call_through(context, "f", 3))) == 9);
  OK(TFE_ContextRemoveFunction(context, "f", status));
  add_unary_function(context, "f", "Neg");
  CHECK(take_float(run_op(call_through(context, "f", 3))) == -3);
}

static float seeded_number(TFE_Context *context) {
  TFE_Op *op = new_op(context, "RandomUniform", handle_of(tensor_of(TF_INT32, DIMS(0), NULL)), NULL);
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrInt(op, "seed", 1);
  return take_float(run_op(op));
}

TEST(eager_clearing_caches_changes_no_result) {
  TFE_Context *plain = new_context(false), *cleared = new_context(false);
  float first = seeded_number(plain), second = seeded_number(plain);
  CHECK(first != second && seeded_number(cleared) == first);
  TFE_ContextClearCaches(cleared);
  CHECK(seeded_number(cleared) == second);
}

static void *fail_in_the_background(void *context) {
  TFE_Executor *executor = TFE_NewExecutor(true, false, 0);
  TFE_ContextSetExecutorForThread(context, executor);
  TFE_TensorHandle *bad = run_op(new_op(context, "MatMul", float_handle(1), float_handle(1)));
  FAILS(TF_INVALID_ARGUMENT, TFE_TensorHandleGetStatus(bad, status));
  return executor;
}

TEST(eager_context_forgets_a_thread_that_has_ended) {
  TFE_Context *context = new_context(false);
  pthread_t thread;
  void *executor;
  CHECK(!pthread_create(&thread, NULL, fail_in_the_background, context) && !pthread_join(thread, &executor));
  OK(TFE_ContextAsyncWait(context, status));
  FAILS(TF_INVALID_ARGUMENT, TFE_ExecutorWaitForAllPendingNodes(executor, status));
}

static TFE_CancellationManager *manager;

static void look_while_cancelling(void *calls) {
  CHECK(TFE_CancellationManagerIsCancelling(manager) && !TFE_CancellationManagerIsCancelled(manager));
  CHECK(!TFE_CancellationManagerTryDeregisterCallback(manager, 0));
  TFE_CancellationManagerStartCancel(manager);
  ++*(int *)calls;
}

TEST(eager_cancel_callback_may_call_its_manager) {
  int calls = 0;
  manager = TFE_NewCancellationManager();
  TFE_CancelCallback callback = {look_while_cancelling, &calls};
  CHECK(TFE_CancellationManagerRegisterCallback(manager, TFE_CancellationManagerGetToken(manager), &callback, ""));
  TFE_DeleteCancellationManager(manager);
  CHECK_INT(calls, 1);
}
