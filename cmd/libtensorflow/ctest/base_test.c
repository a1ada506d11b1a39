// Statuses, buffers, tensors and strings.
#include <errno.h>

#include "harness.h"

static void append_payload(const char *key, const char *value, void *text) { strcat(strcat(text, key), value); }

TEST(status_drops_payloads_when_it_is_set) {
  char seen[32] = "";
  TF_SetStatusFromIOError(status, ENOENT, "100%s");
  CHECK_INT(TF_GetCode(status), TF_NOT_FOUND);
  CHECK_TEXT(TF_Message(status), "100%s: no such file or directory");
  TF_SetPayload(status, "a", "1");
  TF_SetPayload(status, "b", "2");
  TF_SetPayload(status, "a", "3");
  TF_ForEachPayload(status, append_payload, seen);
  TF_SetStatus(status, TF_ABORTED, TF_Message(status));
  TF_ForEachPayload(status, append_payload, seen);
  CHECK_TEXT(seen, "a3b2");
  CHECK_TEXT(TF_Message(status), "100%s: no such file or directory");
}

TEST(tensor_of_an_impossible_shape_is_null) {
  _Alignas(64) static char data[64];
  int released = 0;
  CHECK(!TF_NewTensor(TF_FLOAT, DIMS(-1), data, 64, count_call, &released));
  CHECK(!TF_NewTensor(TF_FLOAT, DIMS(1LL << 40, 1LL << 40), data, 64, count_call, &released));
  CHECK(!TF_NewTensor(TF_FLOAT, DIMS(17), data, 64, count_call, &released));
  CHECK_INT(released, 3);
  CHECK(!TF_AllocateTensor(TF_FLOAT, DIMS(1), SIZE_MAX));
}

TEST(tensor_memory_is_released_after_its_last_alias) {
  _Alignas(64) static float data[2];
  int released = 0;
  TF_Tensor *from = TF_NewTensor(TF_FLOAT, DIMS(2), data, 8, count_call, &released), *to = float_scalar(0);
  OK(TF_TensorBitcastFrom(from, TF_UINT8, to, DIMS(1, 1, 2, 1, 4, 1), status));
  TF_DeleteTensor(from);
  CHECK(TF_TensorData(to) == data && TF_Dim(to, 4) == 4 && TF_Dim(to, 6) == -1 && !released);
  TF_DeleteTensor(to);
  CHECK_INT(released, 1);
}

// A TensorProto of 2000 floats, which repeats its one value: large enough to stay in Go's memory.
static const TF_Buffer many_twos = {"\x08\x01\x12\x05\x12\x03\x08\xd0\x0f\x2d\0\0\0\x40", 14, NULL};

TEST(tensor_from_proto) {
  TF_Tensor *tensor = float_scalar(0);
  OK(TF_TensorFromProto(&many_twos, tensor, status));
  CHECK(TF_Dim(tensor, 0) == 2000 && TF_TensorIsAligned(tensor) && ((float *)TF_TensorData(tensor))[1999] == 2);
  FAILS(TF_INVALID_ARGUMENT, TF_TensorFromProto(&many_twos, NULL, status));
  CHECK(strstr(TF_Message(status), "a TF_Tensor* is NULL"));
  TF_DeleteTensor(tensor);
}

TEST(string_changes_form_with_its_size) {
  const char *text = "twenty-two characters!and some more";
  TF_TString a, b;
  TF_TString_Init(&a);
  TF_TString_Init(&b);
  TF_TString_AssignView(&a, text, 6);
  TF_TString_AppendN(&a, text + 6, 16);
  CHECK(TF_StringGetType(&a) == TF_TSTR_SMALL && TF_StringGetSize(&a) == 22);
  TF_TString_AppendN(&a, text + 22, strlen(text) - 22);
  TF_TString_Move(&b, &a);
  CHECK(TF_StringGetType(&b) == TF_TSTR_LARGE && TF_StringGetSize(&a) == 0);
  TF_TString_Assign(&a, &b);
  CHECK_TEXT(TF_TString_Resize(&b, 6, 0), "twenty");
  CHECK_TEXT(TF_TString_Resize(&b, 8, '.'), "twenty..");
  CHECK_TEXT(TF_StringGetDataPointer(&a), text);
  TF_StringDealloc(&a);
}

static void base_cycle(void) {
  TF_Status *own = TF_NewStatus();
  TF_SetStatus(own, TF_ABORTED, "message");
  TF_SetPayload(own, "key", "value");
  TF_DeleteStatus(own);
  TF_DeleteBuffer(TF_NewBufferFromString("bytes", 5));
  TF_Tensor *tensor = TF_AllocateTensor(TF_STRING, DIMS(1, 1, 1, 1, 1), sizeof(TF_TString));
  TF_StringCopy(TF_TensorData(tensor), "a string that is too long for its cell", 38);
  OK(TF_TensorFromProto(&many_twos, tensor, status));
  TF_DeleteTensor(tensor);
}

TEST(memory_of_base_objects) { CHECK_FLAT(base_cycle); }
