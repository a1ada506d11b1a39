// Tensors, and the counted buffers under them.
#include "_cgo_export.h"

size_t TF_DataTypeSize(TF_DataType dtype) {
  switch (dtype) {
    case TF_BOOL: case TF_INT8: case TF_UINT8: case TF_QINT8: case TF_QUINT8: case TF_INT4: case TF_UINT4:
    case TF_FLOAT8_E5M2: case TF_FLOAT8_E4M3FN: case TF_FLOAT8_E4M3FNUZ: case TF_FLOAT8_E4M3B11FNUZ:
    case TF_FLOAT8_E5M2FNUZ:
      return 1;
    case TF_INT16: case TF_UINT16: case TF_QINT16: case TF_QUINT16: case TF_HALF: case TF_BFLOAT16:
      return 2;
    case TF_FLOAT: case TF_INT32: case TF_UINT32: case TF_QINT32:
      return 4;
    case TF_DOUBLE: case TF_INT64: case TF_UINT64: case TF_COMPLEX64:
      return 8;
    case TF_COMPLEX128:
      return 16;
    default:
      return 0;
  }
}

size_t TF_TensorDefaultAlignment(void) { return TENON_ALIGNMENT; }

// Returns the number of elements times width, or -1 if no tensor can have the shape.
static int64_t measure(const int64_t *dims, int rank, int64_t width) {
  if (rank < 0 || rank > TENON_MAX_RANK || (rank > 0 && !dims)) return -1;
  int64_t count = 1;
  for (int i = 0; i < rank; i++) {
    if (dims[i] < 0 || __builtin_mul_overflow(count, dims[i], &count)) return -1;
  }
  return __builtin_mul_overflow(count, width, &count) ? -1 : count;
}

static bool fits(TF_DataType dtype, const int64_t *dims, int rank, size_t length) {
  int64_t needed = measure(dims, rank, TF_DataTypeSize(dtype));
  return needed >= 0 && (size_t)needed <= length;
}

// One block holds the header and the data. Returns NULL if there is no memory.
static tenon_buffer *allocate_buffer(size_t length) {
  size_t size;
  if (__builtin_add_overflow(length, sizeof(tenon_buffer) + TENON_ALIGNMENT, &size)) return NULL;
  tenon_buffer *buffer = malloc(size);
  if (!buffer) return NULL;
  uintptr_t data = ((uintptr_t)(buffer + 1) + TENON_ALIGNMENT - 1) & -(uintptr_t)TENON_ALIGNMENT;
  *buffer = (tenon_buffer){.data = (void *)data, .length = length, .references = 1, .owned = true};
  return buffer;
}

static tenon_buffer *wrap_buffer(tenon_buffer fields) {
  tenon_buffer *buffer = tenon_resize(NULL, sizeof *buffer);
  *buffer = fields;
  buffer->references = 1;
  return buffer;
}

void tenon_retain_buffer(tenon_buffer *buffer) { __atomic_add_fetch(&buffer->references, 1, __ATOMIC_RELAXED); }

void tenon_release_buffer(tenon_buffer *buffer) {
  if (__atomic_sub_fetch(&buffer->references, 1, __ATOMIC_ACQ_REL) > 0) return;
  if (buffer->strings) {
    TF_TString *cells = buffer->data;
    for (size_t i = 0; i < buffer->length / sizeof *cells; i++) TF_TString_Dealloc(&cells[i]);
  }
  if (buffer->deallocator) buffer->deallocator(buffer->data, buffer->length, buffer->argument);
  if (buffer->loan) tenon_end_loan(buffer->loan);
  free(buffer);
}

// dims may be the tensor's own.
static void set_dims(TF_Tensor *tensor, const int64_t *dims, int rank) {
  int64_t *old = tensor->dims;
  tensor->dims = rank > TENON_INLINE_RANK ? tenon_allocate(rank, sizeof *dims) : tensor->inline_dims;
  if (rank > 0) memmove(tensor->dims, dims, rank * sizeof *dims);
  tensor->rank = rank;
  if (old != tensor->inline_dims) free(old);
}

// Takes over a reference to the buffer.
static TF_Tensor *new_tensor(TF_DataType dtype, const int64_t *dims, int rank, tenon_buffer *buffer) {
  if (!buffer) return NULL;
  TF_Tensor *tensor = tenon_resize(NULL, sizeof *tensor);
  *tensor = (TF_Tensor){.dtype = dtype, .dims = tensor->inline_dims, .buffer = buffer};
  set_dims(tensor, dims, rank);
  return tensor;
}

TF_Tensor *TF_AllocateTensor(TF_DataType dtype, const int64_t *dims, int rank, size_t length) {
  tenon_buffer *buffer = fits(dtype, dims, rank, length) ? allocate_buffer(length) : NULL;
  if (buffer && dtype == TF_STRING) {
    memset(buffer->data, 0, length);
    buffer->strings = true;
  }
  return new_tensor(dtype, dims, rank, buffer);
}

TF_Tensor *tenon_wrap_tensor(TF_DataType dtype, const int64_t *dims, int rank, void *data, size_t length,
                             void (*deallocator)(void *data, size_t length, void *argument), void *argument) {
  if (fits(dtype, dims, rank, length) && (data || !length)) {
    tenon_buffer fields = {.data = data, .length = length, .deallocator = deallocator, .argument = argument};
    return new_tensor(dtype, dims, rank, wrap_buffer(fields));
  }
  if (deallocator) deallocator(data, length, argument);
  return NULL;
}

TF_Tensor *TF_NewTensor(TF_DataType dtype, const int64_t *dims, int rank, void *data, size_t length,
                        void (*deallocator)(void *data, size_t length, void *argument), void *argument) {
  TF_Tensor *wrapped = tenon_wrap_tensor(dtype, dims, rank, data, length, deallocator, argument);
  // Strings stay where they are, since a cell may locate its text by an offset from itself.
  if (!wrapped || TF_TensorIsAligned(wrapped) || !TF_DataTypeSize(dtype)) return wrapped;
  TF_Tensor *copy = TF_AllocateTensor(dtype, dims, rank, length);
  if (copy) memcpy(copy->buffer->data, data, length);
  TF_DeleteTensor(wrapped);
  return copy;
}

TF_Tensor *tenon_borrow_tensor(TF_DataType dtype, const int64_t *dims, int rank, uintptr_t data, size_t length,
                               tenon_ref loan) {
  tenon_buffer fields = {.data = (void *)data, .length = length, .loan = loan};
  return new_tensor(dtype, dims, rank, wrap_buffer(fields));
}

TF_Tensor *tenon_alias_tensor(const TF_Tensor *tensor) {
  tenon_retain_buffer(tensor->buffer);
  return new_tensor(tensor->dtype, tensor->dims, tensor->rank, tensor->buffer);
}

void TF_DeleteTensor(TF_Tensor *tensor) {
  if (!tensor) return;
  tenon_release_buffer(tensor->buffer);
  if (tensor->dims != tensor->inline_dims) free(tensor->dims);
  free(tensor);
}

static void share_buffer(TF_Tensor *to, const TF_Tensor *from, TF_DataType dtype, const int64_t *dims, int rank) {
  tenon_buffer *old = to->buffer;
  tenon_retain_buffer(from->buffer);
  to->dtype = dtype;
  to->buffer = from->buffer;
  set_dims(to, dims, rank);
  tenon_release_buffer(old);
}

void tenon_replace_tensor(TF_Tensor *to, TF_Tensor *from) {
  share_buffer(to, from, from->dtype, from->dims, from->rank);
  TF_DeleteTensor(from);
}

void TF_TensorBitcastFrom(const TF_Tensor *from, TF_DataType dtype, TF_Tensor *to, const int64_t *dims, int rank,
                          TF_Status *status) {
  if (!from || !to) return tenon_fail(status, TF_INVALID_ARGUMENT, "a tensor of a bitcast is NULL");
  if (!TF_DataTypeSize(from->dtype) || !TF_DataTypeSize(dtype)) {
    return tenon_fail(status, TF_INVALID_ARGUMENT, "a bitcast needs dtypes of a fixed size, and has %d and %d",
                      from->dtype, dtype);
  }
  long long have = measure(from->dims, from->rank, TF_DataTypeSize(from->dtype));
  long long want = measure(dims, rank, TF_DataTypeSize(dtype));
  if (want < 0) return tenon_fail(status, TF_INVALID_ARGUMENT, "no tensor can have the shape given for a bitcast");
  if (have != want) {
    return tenon_fail(status, TF_INVALID_ARGUMENT, "a tensor of %lld bytes can't be bitcast to one of %lld", have,
                      want);
  }
  share_buffer(to, from, dtype, dims, rank);
  tenon_succeed(status);
}

TF_Tensor *TF_TensorMaybeMove(TF_Tensor *tensor) {
  bool alone = tensor && tensor->buffer->owned && __atomic_load_n(&tensor->buffer->references, __ATOMIC_ACQUIRE) == 1;
  return alone ? tensor : NULL;
}

void TF_SetShape(TF_Tensor *tensor, const int64_t *dims, int rank) {
  if (measure(dims, rank, 1) >= 0) set_dims(tensor, dims, rank);
}

TF_DataType TF_TensorType(const TF_Tensor *tensor) { return tensor->dtype; }
int TF_NumDims(const TF_Tensor *tensor) { return tensor->rank; }
int64_t TF_Dim(const TF_Tensor *tensor, int i) { return i >= 0 && i < tensor->rank ? tensor->dims[i] : -1; }
size_t TF_TensorByteSize(const TF_Tensor *tensor) { return tensor->buffer->length; }
void *TF_TensorData(const TF_Tensor *tensor) { return tensor->buffer->data; }
int64_t TF_TensorElementCount(const TF_Tensor *tensor) { return measure(tensor->dims, tensor->rank, 1); }
bool TF_TensorIsAligned(const TF_Tensor *tensor) { return (uintptr_t)tensor->buffer->data % TENON_ALIGNMENT == 0; }
