// Ops, shape functions and kernels in C, and the registry that lists them.
#include <pthread.h>

#include "extension_support.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

// Defines an op from x to y, with attributes that end at NULL.
static void define(const char *name, void (*infer)(TF_ShapeInferenceContext *, TF_Status *), const char **attrs) {
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder(name);
  TF_OpDefinitionBuilderAddInput(op, "x: T");
  TF_OpDefinitionBuilderAddOutput(op, "y: T");
  TF_OpDefinitionBuilderAddAttr(op, "T: type");
  for (; attrs && *attrs; attrs++) TF_OpDefinitionBuilderAddAttr(op, *attrs);
  if (infer) TF_OpDefinitionBuilderSetShapeInferenceFunction(op, infer);
  TF_RegisterOpDefinition(op, status);
}

static void echo(void *state, TF_OpKernelContext *context) {
  TF_Status *s = TF_NewStatus();
  TF_Tensor *x;
  TF_GetInput(context, 0, &x, s);
  TF_SetOutput(context, 0, x, s);
  CHECK_INT(TF_GetCode(s), TF_OK);
  TF_DeleteTensor(x);
  TF_DeleteStatus(s);
}

static void give_nothing(void *state, TF_OpKernelContext *context) {}

static void give_an_integer(void *state, TF_OpKernelContext *context) {
  TF_Tensor *y = tensor_of(TF_INT32, NULL, 0, &(int32_t){1});
  TF_SetOutput(context, 0, y, status);
  TF_DeleteTensor(y);
}

static void add_kernel(const char *op, const char *device, void (*compute)(void *, TF_OpKernelContext *),
                       int priority) {
  TF_KernelBuilder *kernel = TF_NewKernelBuilder(op, device, NULL, compute, NULL);
  TF_KernelBuilder_Priority(kernel, priority);
  TF_RegisterKernelBuilder(op, kernel, status);
}

TEST(kernel_bad_registrations_are_refused) {
  FAILS(TF_INVALID_ARGUMENT, define("Bad", NULL, (const char *[]){"n: integer", NULL}));
  FAILS(TF_INVALID_ARGUMENT, define("lower", NULL, NULL));
  FAILS(TF_ALREADY_EXISTS, define("Neg", NULL, NULL));
  FAILS(TF_ALREADY_EXISTS, add_kernel("Neg", "CPU", echo, 0));
  FAILS(TF_INVALID_ARGUMENT, add_kernel("Later", "CPU", NULL, 0));
  FAILS(TF_INVALID_ARGUMENT, TF_RegisterOpDefinition(NULL, status));
}

TEST(kernel_of_the_highest_priority_on_a_cpu_runs) {
  OK(add_kernel("Choice", "CPU", give_nothing, 0));
  OK(define("Choice", NULL, NULL));
  OK(add_kernel("Choice", "CPU", echo, 1));
  OK(add_kernel("Choice", "ABACUS", give_nothing, 2));
  FAILS(TF_ALREADY_EXISTS, add_kernel("Choice", "CPU", echo, 1));
  TF_Tensor *y;
  OK(y = result_of(OP_ON("Choice", text_tensor("a text that is too long to be inline", 0))));
  CHECK_INT(TF_StringGetSize(TF_TensorData(y)), 36);
  CHECK(buffer_has(TF_GetRegisteredKernelsForOp("Choice", status), "ABACUS"));
  CHECK(buffer_has(TF_GetAllOpList(), "Choice"));
}

TEST(kernel_with_a_wrong_output_fails) {
  OK(define("Nothing", NULL, NULL));
  OK(add_kernel("Nothing", "CPU", give_nothing, 0));
  FAILS(TF_INTERNAL, result_of(OP_ON("Nothing", float_scalar(1))));
  OK(define("Integer", NULL, NULL));
  OK(add_kernel("Integer", "CPU", give_an_integer, 0));
  FAILS(TF_INVALID_ARGUMENT, result_of(OP_ON("Integer", float_scalar(1))));
}

static TF_OpKernelContext *pending;

static void *finish_later(void *done) {
  echo(NULL, pending);
  TF_RunAsyncOpKernelDoneCallback(done);
  return NULL;
}

static void begin(void *state, TF_OpKernelContext *context, TF_AsyncOpKernelDoneCallback *done) {
  pthread_t thread;
  pending = context;
  CHECK(!pthread_create(&thread, NULL, finish_later, done) && !pthread_detach(thread));
}

TEST(kernel_finishes_on_another_thread) {
  OK(define("Later", NULL, NULL));
  OK(TF_RegisterKernelBuilder("Later", TF_NewAsyncKernelBuilder("Later", "CPU", NULL, begin, NULL), status));
  TF_Tensor *y;
  OK(y = result_of(OP_ON("Later", float_scalar(5))));
  CHECK(*(float *)TF_TensorData(y) == 5);
}

static int alive;

#define GET(Kind, ...) TF_OpKernelConstruction_GetAttr##Kind(node, __VA_ARGS__, status)

static void *read_attrs(TF_OpKernelConstruction *node) {
  int32_t items, total, small;
  int64_t large;
  float ratios[3] = {0};
  char *words[2], storage[5];
  size_t lengths[2];
  OK(GET(Int64, "large", &large));
  CHECK_INT(large, 1LL << 40);
  FAILS(TF_INVALID_ARGUMENT, GET(Int32, "large", &small));
  FAILS(TF_INVALID_ARGUMENT, GET(Float, "large", ratios));
  FAILS(TF_NOT_FOUND, GET(Float, "absent", ratios));
  OK(GET(FloatList, "ratios", ratios, 2));
  CHECK(ratios[1] == 2 && ratios[2] == 0);
  OK(GET(Size, "large", &items, &total));
  CHECK(items == -1 && total == -1);
  OK(GET(Size, "words", &items, &total));
  CHECK(items == 2 && total == 5);
  FAILS(TF_INVALID_ARGUMENT, GET(StringList, "words", words, lengths, 2, storage, 4));
  OK(GET(StringList, "words", words, lengths, 2, storage, 5));
  CHECK(lengths[1] == 3 && !memcmp(words[1], "cde", 3));
  OK(GET(Int32List, "none", &small, 1));
  alive++;
  return (void *)1;  // A state need not be an address.
}

static void use_context(void *state, TF_OpKernelContext *context) {
  CHECK(state == (void *)1 && TF_InputDatatype(context, 0) == TF_FLOAT);
  TF_InputRange_Args range = {.struct_size = TF_InputRange_Args_STRUCT_SIZE, .status = status};
  OK(TF_InputRange(context, "x", &range));
  CHECK(range.start == 0 && range.stop == 1);
  FAILS(TF_INVALID_ARGUMENT, TF_InputRange(context, "y", &range));
  FAILS(TF_OUT_OF_RANGE, TF_GetMutableOutput(context, 1, status));
  TF_AllocatorAttributes where = {TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE, true};
  OK(TF_DeleteTensor(TF_AllocateTemp(context, TF_INT64, DIMS(3), &where, status)));
  TF_Tensor *y;
  OK(y = TF_ForwardInputOrAllocateOutput(context, NULL, 0, 0, DIMS(1), &(int){0}, status));
  *(float *)TF_TensorData(y) = 9;
  TF_DeleteTensor(y);
}

static void forget(void *state) { alive--; }

TEST(kernel_reads_its_attributes_and_ends_with_its_context) {
  OK(define("Reader", NULL, (const char *[]){"large: int = 1099511627776", "ratios: list(float) = [1, 2, 3]",
                                             "words: list(string) = ['ab', 'cde']", "none: list(int) = []", NULL}));
  OK(TF_RegisterKernelBuilder("Reader", TF_NewKernelBuilder("Reader", "CPU", read_attrs, use_context, forget), status));
  TFE_Op *op = OP_ON("Reader", float_scalar(1));
  TFE_Context *context = TFE_OpGetContext(op, status);
  TF_Tensor *y;
  OK(y = result_of(op));
  OK(result_of(OP_ON("Reader", tensor_of(TF_FLOAT, DIMS(2), (float[]){1, 2}))));
  CHECK(*(float *)TF_TensorData(y) == 9 && alive == 1);
  TFE_DeleteContext(context);
  CHECK_INT(alive, 0);
}

// Drops the first size, and adds one that is twice the last.
static void reshuffle(TF_ShapeInferenceContext *c, TF_Status *s) {
  TF_ShapeHandle *shape = TF_NewShapeHandle();
  TF_DimensionHandle *last = TF_NewDimensionHandle();
  TF_ShapeInferenceContextGetInput(c, 0, shape, s);
  TF_ShapeInferenceContextWithRankAtLeast(c, shape, 2, shape, s);
  if (TF_GetCode(s) == TF_OK && TF_ShapeInferenceContextRankKnown(c, shape)) {
    TF_ShapeInferenceContextDim(c, shape, -1, last);
    TF_ShapeHandle *tail = TF_ShapeInferenceContextVectorFromSize(c, 2 * TF_DimensionHandleValue(last));
    TF_ShapeInferenceContextSubshape(c, shape, 1, INT64_MAX, shape, s);
    TF_ShapeInferenceContextConcatenateShapes(c, shape, tail, shape, s);
    TF_ShapeInferenceContextSetOutput(c, 0, shape, s);
    TF_DeleteShapeHandle(tail);
  }
  TF_DeleteDimensionHandle(last);
  TF_DeleteShapeHandle(shape);
}

static TF_Output reshuffled(TF_Graph *graph, const int64_t *dims, int rank) {
  TF_OperationDescription *node = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(node, "dtype", TF_FLOAT);
  TF_SetAttrShape(node, "shape", dims, rank);
  TF_Output x = {TF_FinishOperation(node, status), 0};
  TF_AddInput(node = TF_NewOperation(graph, "Reshuffle", "y"), x);
  return (TF_Output){TF_FinishOperation(node, status), 0};
}

TEST(kernel_shape_function_serves_graphs) {
  OK(define("Reshuffle", reshuffle, NULL));
  TF_Graph *graph;
  TF_Output y;
  int64_t dims[3];
  OK(y = reshuffled(graph = TF_NewGraph(), DIMS(5, -1, 3)));
  OK(TF_GraphGetTensorShape(graph, y, dims, 3, status));
  CHECK(dims[0] == -1 && dims[1] == 3 && dims[2] == 6);
  OK(y = reshuffled(graph = TF_NewGraph(), NULL, -1));
  CHECK_INT(TF_GraphGetTensorNumDims(graph, y, status), -1);
  FAILS(TF_INVALID_ARGUMENT, reshuffled(TF_NewGraph(), DIMS(5)));
}

TEST(registry_names_the_attribute_of_a_length) {
  CHECK_TEXT(TF_GetNumberAttrForOpListInput("ConcatV2", 0, status), "N");
  FAILS(TF_NOT_FOUND, TF_GetNumberAttrForOpListInput("ConcatV2", 1, status));
  FAILS(TF_INVALID_ARGUMENT, TF_GetNumberAttrForOpListInput("ConcatV2", 2, status));
  FAILS(TF_NOT_FOUND, TF_OpIsStateful("Unheard", status));
}

static void cycle_builders(void) {
  TF_DeleteOpDefinitionBuilder(TF_NewOpDefinitionBuilder("Unused"));
  TF_DeleteKernelBuilder(TF_NewKernelBuilder("Unused", "CPU", NULL, echo, NULL));
  TF_DeleteShapeHandle(TF_NewShapeHandle());
  TF_DeleteDimensionHandle(TF_NewDimensionHandle());
  TF_ApiDefMap *map;
  OK(map = TF_NewApiDefMap(&(TF_Buffer){"\n\3\n\1A", 5, NULL}, status));
  OK(TF_DeleteBuffer(TF_ApiDefMapGet(map, "A", 1, status)));
  TF_DeleteApiDefMap(map);
  OK(TF_DeleteTensor(result_of(OP_ON("Echo", float_scalar(1)))));
}

TEST(kernel_runs_and_builders_leave_memory_flat) {
  OK(define("Echo", NULL, NULL));
  OK(add_kernel("Echo", "CPU", echo, 0));
  CHECK_FLAT(cycle_builders);
}
