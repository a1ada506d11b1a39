// Building and executing eager ops.
#include "_cgo_export.h"

static void start(tenon_bytes *b) {
  b->data = b->first;
  b->length = 0;
  b->capacity = sizeof b->first;
}

static void finish(tenon_bytes *b) {
  if (b->data != b->first) free(b->data);
}

static void append(tenon_bytes *b, const void *data, size_t length) {
  if (length > b->capacity - b->length) {
    bool in_place = b->data == b->first;
    b->capacity = 2 * b->capacity + length;
    b->data = tenon_resize(in_place ? NULL : b->data, b->capacity);
    if (in_place) memcpy(b->data, b->first, b->length);
  }
  if (length) memcpy(b->data + b->length, data, length);
  b->length += length;
}

// The names that Go has confirmed to be ops, which stay ops. Slots are filled once, and probed in order.
enum { KNOWN_SLOTS = 4096, KNOWN_PROBES = 16 };
static char *known[KNOWN_SLOTS];

// Returns the lasting copy of a name, or NULL.
static const char *find_known(const char *name, bool add) {
  uint32_t hash = 2166136261u;
  for (const char *c = name; *c; c++) hash = (hash ^ (unsigned char)*c) * 16777619u;
  for (int i = 0; i < KNOWN_PROBES; i++) {
    char **slot = &known[(hash + i) % KNOWN_SLOTS], *found = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (!found && !add) return NULL;
    if (!found) {
      char *copy = tenon_copy_text(name);
      if (__atomic_compare_exchange_n(slot, &found, copy, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return copy;
      free(copy);
    }
    if (!strcmp(found, name)) return found;
  }
  return NULL;
}

// Reports whether there is an op or a function of the name, and gives an op's lasting name.
static bool look_up(TFE_Context *context, const char *name, const char **lasting, TF_Status *status) {
  if (context && name && (*lasting = find_known(name, false))) {
    tenon_succeed(status);
    return true;
  }
  int kind = tenon_classify_name(context, name, status);
  *lasting = kind == TENON_NAME_OF_OP ? find_known(name, true) : NULL;
  return kind != TENON_NAME_UNKNOWN;
}

// name may be the op's own.
static void rename_op(TFE_Op *op, const char *name, const char *lasting) {
  char *old = op->owns_name ? (char *)op->name : NULL;
  op->owns_name = !lasting;
  op->name = lasting ? lasting : tenon_copy_text(name);
  op->name_length = strlen(op->name);
  free(old);
}

static TFE_Op *new_op(TFE_Context *context, const char *name, const char *lasting) {
  TFE_Op *op = tenon_resize(NULL, sizeof *op);
  op->context = context;
  op->owns_name = false;
  op->device = NULL;
  op->cancellation = NULL;
  start(&op->inputs);
  start(&op->groups);
  start(&op->attrs);
  rename_op(op, name, lasting);
  return op;
}

TFE_Op *tenon_new_op(TFE_Context *context, const char *name) { return new_op(context, name, NULL); }

TFE_Op *TFE_NewOp(TFE_Context *context, const char *name, TF_Status *status) {
  const char *lasting;
  return look_up(context, name, &lasting, status) ? new_op(context, name, lasting) : NULL;
}

static TFE_TensorHandle **inputs_of(const TFE_Op *op) { return (TFE_TensorHandle **)op->inputs.data; }
static int count_inputs(const TFE_Op *op) { return op->inputs.length / sizeof(TFE_TensorHandle *); }

static void drop_inputs(TFE_Op *op) {
  for (int i = 0; i < count_inputs(op); i++) TFE_DeleteTensorHandle(inputs_of(op)[i]);
  op->inputs.length = op->groups.length = 0;
}

void TFE_DeleteOp(TFE_Op *op) {
  if (!op) return;
  drop_inputs(op);
  finish(&op->inputs);
  finish(&op->groups);
  finish(&op->attrs);
  if (op->owns_name) free((char *)op->name);
  free(op->device);
  free(op);
}

// Sets the status, and reports whether there is an op.
static bool present(const TFE_Op *op, TF_Status *status) {
  if (op) {
    tenon_succeed(status);
  } else {
    tenon_fail(status, TF_INVALID_ARGUMENT, "a TFE_Op* is NULL; check the status of the call that was to make it");
  }
  return op;
}

void TFE_OpReset(TFE_Op *op, const char *name, const char *device, TF_Status *status) {
  const char *lasting;
  if (!present(op, status) || !look_up(op->context, name, &lasting, status)) return;
  rename_op(op, name, lasting);
  drop_inputs(op);
  op->attrs.length = 0;
  op->cancellation = NULL;
  if (strcmp(device ? device : "", op->device ? op->device : "")) TFE_OpSetDevice(op, device, status);
}

const char *TFE_OpGetName(const TFE_Op *op, TF_Status *status) { return present(op, status) ? op->name : NULL; }
TFE_Context *TFE_OpGetContext(const TFE_Op *op, TF_Status *status) { return present(op, status) ? op->context : NULL; }
int TFE_OpGetFlatInputCount(const TFE_Op *op, TF_Status *status) { return present(op, status) ? count_inputs(op) : 0; }
const TFE_OpAttrs *TFE_OpGetAttrs(const TFE_Op *op) { return (const TFE_OpAttrs *)op; }

const char *TFE_OpGetDevice(const TFE_Op *op, TF_Status *status) {
  return !present(op, status) ? NULL : op->device ? op->device : "";
}

TFE_TensorHandle *TFE_OpGetFlatInput(const TFE_Op *op, int index, TF_Status *status) {
  if (!present(op, status)) return NULL;
  if (index >= 0 && index < count_inputs(op)) return inputs_of(op)[index];
  tenon_fail(status, TF_INVALID_ARGUMENT, "%s has %d inputs, and so none at %d", op->name, count_inputs(op), index);
  return NULL;
}

void TFE_OpSetCancellationManager(TFE_Op *op, TFE_CancellationManager *manager, TF_Status *status) {
  if (present(op, status)) op->cancellation = manager;
}

static void add_inputs(TFE_Op *op, TFE_TensorHandle **inputs, int count, int32_t group, TF_Status *status) {
  if (!present(op, status)) return;
  if (count < 0 || (count > 0 && !inputs)) {
    return tenon_fail(status, TF_INVALID_ARGUMENT, "a list of %d inputs for %s is not valid", count, op->name);
  }
  for (int i = 0; i < count; i++) {
    if (inputs[i]) continue;
    return tenon_fail(status, TF_INVALID_ARGUMENT, "input %d of %s is NULL", count_inputs(op) + i, op->name);
  }
  for (int i = 0; i < count; i++) TFE_TensorHandleCopySharingTensor(inputs[i], NULL);
  append(&op->inputs, inputs, count * sizeof *inputs);
  append(&op->groups, (uint32_t[]){group, op->attrs.length}, 2 * sizeof(uint32_t));
}

void TFE_OpAddInput(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status) { add_inputs(op, &input, 1, -1, status); }

void TFE_OpAddInputList(TFE_Op *op, TFE_TensorHandle **inputs, int count, TF_Status *status) {
  add_inputs(op, inputs, count, count, status);
}

void TFE_Execute(TFE_Op *op, TFE_TensorHandle **results, int *count, TF_Status *status) {
  if (tenon_execute(op, tenon_thread(), results, count, status)) drop_inputs(op);
}

// Attributes are written in protobuf's wire format. A ListValue numbers its fields as an AttrValue does, but for
// functions.
enum { LIST = 1, STRING = 2, INT = 3, FLOAT = 4, BOOL = 5, TYPE = 6, SHAPE = 7, FUNC_IN_LIST = 9, FUNC = 10 };
enum { KEY = 1, VALUE = 2, FUNC_NAME = 1, FUNC_ATTR = 2, DIM = 2, DIM_SIZE = 1, UNKNOWN_RANK = 3 };

static void put_varint(tenon_bytes *b, uint64_t value) {
  unsigned char digits[10];
  size_t n = 0;
  for (; value > 127; value >>= 7) digits[n++] = value | 128;
  digits[n++] = value;
  append(b, digits, n);
}

static size_t take_varint(const char **at) {
  size_t value = 0;
  for (int shift = 0;; shift += 7) {
    unsigned char digit = *(*at)++;
    value |= (size_t)(digit & 127) << shift;
    if (digit < 128) return value;
  }
}

static void put_int(tenon_bytes *b, int field, int64_t value) {
  put_varint(b, field << 3);
  put_varint(b, value);
}

static void put_float(tenon_bytes *b, int field, float value) {
  put_varint(b, field << 3 | 5);
  append(b, &value, sizeof value);
}

static void put_bytes(tenon_bytes *b, int field, const void *data, size_t length) {
  put_varint(b, field << 3 | 2);
  put_varint(b, length);
  append(b, data, length);
}

// Runs a statement that fills the message `name`, and makes that a field of b.
#define PUT_MESSAGE(b, field, name, ...)         \
  do {                                           \
    tenon_bytes name;                            \
    start(&name);                                \
    __VA_ARGS__;                                 \
    put_bytes(b, field, name.data, name.length); \
    finish(&name);                               \
  } while (0)

static void put_shape(tenon_bytes *b, const int64_t *dims, int rank) {
  PUT_MESSAGE(b, SHAPE, shape, {
    if (rank < 0) put_int(&shape, UNKNOWN_RANK, 1);
    for (int i = 0; i < rank; i++) PUT_MESSAGE(&shape, DIM, dim, put_int(&dim, DIM_SIZE, dims[i]));
  });
}

static void put_function(tenon_bytes *b, int field, const TFE_Op *op) {
  PUT_MESSAGE(b, field, function, if (op) {
    put_bytes(&function, FUNC_NAME, op->name, op->name_length);
    append(&function, op->attrs.data, op->attrs.length);
  });
}

// Reports whether an attribute of the name can be added. Each entry is a tag, a length, and then the key's field.
static bool lacks(const TFE_Op *op, const char *name) {
  if (!op || !name) return false;
  for (const char *at = op->attrs.data; at < op->attrs.data + op->attrs.length;) {
    at++;
    size_t size = take_varint(&at);
    const char *key = at + 1;
    size_t key_length = take_varint(&key);
    if (key_length == strlen(name) && !memcmp(key, name, key_length)) return false;
    at += size;
  }
  return true;
}

// Runs a statement that fills the AttrValue `value`, unless op has the attribute `name` already.
#define SET_ATTR(...)                                  \
  if (lacks(op, name)) {                               \
    PUT_MESSAGE(&op->attrs, FUNC_ATTR, entry, {        \
      put_bytes(&entry, KEY, name, strlen(name));      \
      PUT_MESSAGE(&entry, VALUE, value, __VA_ARGS__);  \
    });                                                \
  }
// The statement adds element i to `list`.
#define SET_LIST(...) SET_ATTR(PUT_MESSAGE(&value, LIST, list, for (int i = 0; i < count; i++) __VA_ARGS__))

void tenon_set_op_attr(TFE_Op *op, const char *name, const char *data, size_t length) {
  SET_ATTR(append(&value, data, length));
}

void TFE_OpSetAttrString(TFE_Op *op, const char *name, const void *data, size_t length) {
  SET_ATTR(put_bytes(&value, STRING, data, length));
}

void TFE_OpSetAttrInt(TFE_Op *op, const char *name, int64_t x) { SET_ATTR(put_int(&value, INT, x)); }
void TFE_OpSetAttrFloat(TFE_Op *op, const char *name, float x) { SET_ATTR(put_float(&value, FLOAT, x)); }
void TFE_OpSetAttrBool(TFE_Op *op, const char *name, unsigned char x) { SET_ATTR(put_int(&value, BOOL, x != 0)); }
void TFE_OpSetAttrType(TFE_Op *op, const char *name, TF_DataType x) { SET_ATTR(put_int(&value, TYPE, x)); }
void TFE_OpSetAttrFunction(TFE_Op *op, const char *name, const TFE_Op *f) { SET_ATTR(put_function(&value, FUNC, f)); }

void TFE_OpSetAttrFunctionName(TFE_Op *op, const char *name, const char *data, size_t length) {
  SET_ATTR(PUT_MESSAGE(&value, FUNC, function, put_bytes(&function, FUNC_NAME, data, length)));
}

static bool is_shape(const char *name, const int64_t *dims, int rank, TF_Status *status) {
  if (rank <= 0 || (rank <= TENON_MAX_RANK && dims)) return true;
  tenon_fail(status, TF_INVALID_ARGUMENT, "attribute \"%s\" has %d dimensions; the most is %d, and each needs a size",
             name ? name : "", rank, TENON_MAX_RANK);
  return false;
}

void TFE_OpSetAttrShape(TFE_Op *op, const char *name, const int64_t *dims, int rank, TF_Status *status) {
  if (!present(op, status) || !is_shape(name, dims, rank, status)) return;
  SET_ATTR(put_shape(&value, dims, rank));
}

void TFE_OpSetAttrShapeList(TFE_Op *op, const char *name, const int64_t **dims, const int *ranks, int count,
                            TF_Status *status) {
  if (!present(op, status)) return;
  for (int i = 0; i < count; i++) {
    if (!is_shape(name, dims[i], ranks[i], status)) return;
  }
  SET_LIST(put_shape(&list, dims[i], ranks[i]));
}

void TFE_OpSetAttrStringList(TFE_Op *op, const char *name, const void *const *xs, const size_t *lengths, int count) {
  SET_LIST(put_bytes(&list, STRING, xs[i], lengths[i]));
}

void TFE_OpSetAttrIntList(TFE_Op *op, const char *name, const int64_t *xs, int count) {
  SET_LIST(put_int(&list, INT, xs[i]));
}

void TFE_OpSetAttrFloatList(TFE_Op *op, const char *name, const float *xs, int count) {
  SET_LIST(put_float(&list, FLOAT, xs[i]));
}

void TFE_OpSetAttrBoolList(TFE_Op *op, const char *name, const unsigned char *xs, int count) {
  SET_LIST(put_int(&list, BOOL, xs[i] != 0));
}

void TFE_OpSetAttrTypeList(TFE_Op *op, const char *name, const TF_DataType *xs, int count) {
  SET_LIST(put_int(&list, TYPE, xs[i]));
}

void TFE_OpSetAttrFunctionList(TFE_Op *op, const char *name, const TFE_Op **functions, int count) {
  SET_LIST(put_function(&list, FUNC_IN_LIST, functions[i]));
}
