// Custom devices, and collectives between tasks.
#include <arpa/inet.h>
#include <unistd.h>

#include "eager_harness.h"

int mirror_tensors;

static int mirror_rank(void *handle, TF_Status *s) { return TFE_TensorHandleNumDims(handle, s); }
static int64_t mirror_dim(void *handle, int i, TF_Status *s) { return TFE_TensorHandleDim(handle, i, s); }

static void mirror_release(void *handle) {
  mirror_tensors--;
  TFE_DeleteTensorHandle(handle);
}

static TFE_TensorHandle *reflect(TFE_Context *context, TFE_TensorHandle *handle, TF_Status *s) {
  TFE_CustomDeviceTensorHandle methods = {TFE_CUSTOM_DEVICE_VERSION, mirror_rank, mirror_dim, mirror_release};
  mirror_tensors++;
  return TFE_NewCustomDeviceTensorHandle(context, MIRROR, TFE_TensorHandleDataType(handle), handle, methods, s);
}

static TFE_TensorHandle *behind(TFE_TensorHandle *handle, TF_Status *s) {
  return strcmp(TFE_TensorHandleDeviceType(handle, s), "MIRROR") ? handle : TFE_TensorHandleDevicePointer(handle, s);
}

static TFE_TensorHandle *mirror_in(TFE_Context *context, TFE_TensorHandle *handle, TF_Status *s, void *info) {
  return reflect(context, TFE_TensorHandleCopySharingTensor(handle, s), s);
}

static TFE_TensorHandle *mirror_out(TFE_Context *context, TFE_TensorHandle *handle, const char *to, TF_Status *s,
                                    void *info) {
  return TFE_TensorHandleCopySharingTensor(behind(handle, s), s);
}

// Abs fails, Sign forgets its result, and Size leaves its result on the CPU.
static void mirror_execute(const TFE_Op *asked, int *count, TFE_TensorHandle **results, TF_Status *s, void *info) {
  TFE_Context *context = TFE_OpGetContext(asked, s);
  const char *name = TFE_OpGetName(asked, s);
  if (!strcmp(name, "Abs")) {
    TF_SetStatus(s, TF_DATA_LOSS, "cracked");
    TF_SetPayload(s, "where", "corner");
  }
  if (!strcmp(name, "Abs") || !strcmp(name, "Sign")) return;
  TFE_Op *op = TFE_NewOp(context, name, s);
  TFE_OpAddAttrs(op, TFE_OpGetAttrs(asked));
  for (int i = 0; i < TFE_OpGetFlatInputCount(asked, s); i++) {
    TFE_OpAddInput(op, behind(TFE_OpGetFlatInput(asked, i, s), s), s);
  }
  TFE_Execute(op, results, count, s);
  TFE_DeleteOp(op);
  for (int i = 0; i < *count && TF_GetCode(s) == TF_OK && strcmp(name, "Size"); i++) {
    results[i] = reflect(context, results[i], s);
  }
}

void add_mirror(TFE_Context *context, bool (*shall_pin)(const TFE_Op *, TF_Status *)) {
  TFE_CustomDevice device = {TFE_CUSTOM_DEVICE_VERSION, mirror_in, mirror_out, mirror_execute, NULL, NULL, shall_pin};
  OK(TFE_RegisterCustomDevice(context, device, MIRROR, NULL, status));
}

static TFE_TensorHandle *mirrored(TFE_Context *context, float value) {
  TFE_TensorHandle *copy;
  OK(copy = TFE_TensorHandleCopyToDevice(float_handle(value), context, MIRROR, status));
  return copy;
}

TEST(custom_device_calls_back_under_an_async_executor) {
  TFE_Context *context = new_context(true);
  add_mirror(context, NULL);
  add_unary_function(context, "f", "Square");
  TFE_TensorHandle *x = mirrored(context, 3), *queued = run_op(new_op(context, "Neg", float_handle(1), NULL));
  TFE_TensorHandle *sum = run_op(new_op(context, "AddV2", x, queued));
  TFE_Op *call = new_op(context, "PartitionedCall", NULL, NULL);
  OK(TFE_OpAddInputList(call, &sum, 1, status));
  TFE_OpSetAttrTypeList(call, "Tout", (TF_DataType[]){TF_FLOAT}, 1);
  TFE_OpSetAttrFunctionName(call, "f", "f", 1);
  TFE_TensorHandle *square = run_op(call);
  CHECK_TEXT(TFE_TensorHandleDeviceName(square, status), MIRROR);
  CHECK(take_float(square) == 4 && take_float(sum) == 2 && take_float(x) == 3);
  CHECK_INT(mirror_tensors, 0);
}

static void note_payload(const char *key, const char *value, void *text) { sprintf(text, "%s=%s", key, value); }

TEST(custom_device_faults_reach_the_caller) {
  TFE_Context *context = new_context(false);
  add_mirror(context, NULL);
  TFE_TensorHandle *x = mirrored(context, 3);
  char payload[32] = "";
  FAILS(TF_DATA_LOSS, try_op(new_op(context, "Abs", x, NULL)));
  TF_ForEachPayload(status, note_payload, payload);
  CHECK_TEXT(TF_Message(status), "Abs: cracked");
  CHECK_TEXT(payload, "where=corner");
  FAILS(TF_INTERNAL, try_op(new_op(context, "Sign", x, NULL)));
  FAILS(TF_INVALID_ARGUMENT, TFE_HandleToDLPack(x, status));
  FAILS(TF_INVALID_ARGUMENT, reflect(new_context(false), float_handle(1), status));
  TFE_DeleteContext(context);
  FAILS(TF_INVALID_ARGUMENT, TFE_TensorHandleResolve(x, status));
  TFE_DeleteTensorHandle(x);
  CHECK_INT(mirror_tensors, 0);
}

static bool all_but_neg(const TFE_Op *op, TF_Status *s) { return strcmp(TFE_OpGetName(op, s), "Neg"); }

TEST(custom_device_may_decline_an_op_or_leave_its_result) {
  TFE_Context *context = new_context(false);
  add_mirror(context, all_but_neg);
  TFE_TensorHandle *x = mirrored(context, 3);
  const char *ops[][2] = {{"Neg", "CPU"}, {"Square", "MIRROR"}, {"Size", "CPU"}};
  for (int i = 0; i < 3; i++) {
    CHECK_TEXT(TFE_TensorHandleDeviceType(run_op(new_op(context, ops[i][0], x, NULL)), status), ops[i][1]);
  }
}

// Returns a socket that holds a free port, and writes its address, which always has 15 characters.
static int hold_port(char *address) {
  struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int holder = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(!bind(holder, (void *)&at, sizeof at) && !getsockname(holder, (void *)&at, &(socklen_t){sizeof at}));
  sprintf(address, "127.0.0.1:%05d", ntohs(at.sin_port));
  return holder;
}

TEST(collectives_cross_tasks) {
  // The ServerDef of the job "w", with two tasks, of which the first leads.
  char def[] = "\x0a\x2f\x0a\x2d\x0a\x01w"
               "\x12\x13\x08\x00\x12\x0f" "address-of-zero"
               "\x12\x13\x08\x01\x12\x0f" "address-of-one."
               "\x12\x01w\x22\x1c\x82\x01\x19\x0a\x17/job:w/replica:0/task:0\x18?";
  char addresses[2][16];
  int holders[] = {hold_port(addresses[0]), hold_port(addresses[1])};
  memcpy(def + 13, addresses[0], 15);
  memcpy(def + 34, addresses[1], 15);
  TFE_Context *tasks[2];
  TFE_TensorHandle *sums[2];
  for (int i = 0; i < 2; i++) {
    def[sizeof def - 2] = i;
    close(holders[i]);
    OK(TFE_EnableCollectiveOps(tasks[i] = new_context(true), def, sizeof def - 1, status));
    TFE_Op *op = new_op(tasks[i], "CollectiveReduceV2", float_handle(3 + i), int_handle(2));
    for (int key = 0; key < 2; key++) OK(TFE_OpAddInput(op, int_handle(1), status));
    OK(TFE_OpAddInputList(op, NULL, 0, status));
    TFE_OpSetAttrString(op, "merge_op", "Add", 3);
    TFE_OpSetAttrString(op, "final_op", "Id", 2);
    sums[i] = run_op(op);
  }
  CHECK_TEXT(TFE_TensorHandleDeviceName(sums[1], status), "/job:w/replica:0/task:1/device:CPU:0");
  CHECK(take_float(sums[0]) == 7 && take_float(sums[1]) == 7);
  OK(TFE_CollectiveOpsCheckPeerHealth(tasks[0], "/job:w/replica:0/task:1", 60000, status));
  TFE_DeleteContext(tasks[1]);
  FAILS(TF_UNAVAILABLE, TFE_CollectiveOpsCheckPeerHealth(tasks[0], "/job:w/replica:0/task:1", 60000, status));
  TFE_DeleteContext(tasks[0]);
}
