// Each kind of eager object gives its memory back.
#include <pthread.h>

#include "eager_harness.h"

static TFE_Context *context;

static void context_cycle(void) {
  TFE_Context *own = new_context(false);
  TFE_Executor *executor = TFE_NewExecutor(true, true, 4);
  TFE_ContextSetExecutorForThread(own, executor);
  TFE_DeleteExecutor(executor);
  TFE_DeleteExecutor(TFE_ContextGetExecutorForThread(own));
  TF_DeleteDeviceList(TFE_ContextListDevices(own, status));
  TFE_DeleteContext(own);
}

TEST(memory_of_contexts_and_executors) { CHECK_FLAT(context_cycle); }

static void ignore(void *unused) {}

static void op_cycle(void) {
  TFE_CancellationManager *manager = TFE_NewCancellationManager();
  TFE_CancellationManagerRegisterCallback(manager, 0, &(TFE_CancelCallback){ignore, NULL}, "");
  TFE_TensorHandle *x = float_handle(-2);
  TFE_Op *op = new_op(context, "LeakyRelu", x, NULL);
  TFE_OpSetAttrFloat(op, "alpha", 0.5);
  OK(TFE_OpSetDevice(op, "CPU:0", status));
  OK(TFE_OpSetCancellationManager(op, manager, status));
  TFE_TensorHandle *y = run_op(op);
  OK(TFE_TensorHandleDevicePointer(y, status));
  TFE_DeleteTensorDebugInfo(TFE_TensorHandleTensorDebugInfo(y, status));
  TFE_DeleteTensorHandle(TFE_CreatePackedTensorHandle(context, (TFE_TensorHandle *[]){x, y}, &(int){2}, status));
  CHECK(take_float(TFE_HandleFromDLPack(TFE_HandleToDLPack(y, status), status, context)) == -1);
  TFE_DeleteTensorHandle(x);
  TFE_DeleteTensorHandle(y);
  TFE_DeleteCancellationManager(manager);
}

TEST(memory_of_ops_and_handles) {
  context = new_context(false);
  CHECK_FLAT(op_cycle);
}

TEST(memory_of_queued_ops) {
  context = new_context(true);
  CHECK_FLAT(op_cycle);
}

static void custom_cycle(void) {
  TFE_TensorHandle *x = float_handle(2), *copy = TFE_TensorHandleCopyToDevice(x, context, MIRROR, status);
  CHECK(take_float(run_op(new_op(context, "Mul", x, copy))) == 4);
  TFE_DeleteTensorHandle(copy);
  TFE_DeleteTensorHandle(x);
}

TEST(memory_of_custom_tensors) {
  add_mirror(context = new_context(false), NULL);
  CHECK_FLAT(custom_cycle);
}

static void function_cycle(void) {
  add_unary_function(context, "f", "Neg");
  TFE_DeleteOp(new_op(context, "f", NULL, NULL));
  OK(TFE_ContextRemoveFunction(context, "f", status));
}

TEST(memory_of_traces) {
  context = new_context(false);
  CHECK_FLAT(function_cycle);
}

static void *change_a_setting(void *unused) {
  TFE_ContextSetThreadLocalDevicePlacementPolicy(context, TFE_DEVICE_PLACEMENT_WARN);
  return NULL;
}

static void thread_cycle(void) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, change_a_setting, NULL) && !pthread_join(thread, NULL));
}

TEST(memory_of_threads) {
  context = new_context(false);
  CHECK_FLAT(thread_cycle);
}
