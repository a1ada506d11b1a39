// Handles, threads, small lists, and the calls that Go makes through function pointers.
#include <pthread.h>

#include "_cgo_export.h"

TFE_TensorHandle *tenon_new_handle(tenon_ref ref, TF_DataType dtype, const char *task) {
  TFE_TensorHandle *handle = tenon_resize(NULL, sizeof *handle);
  *handle = (TFE_TensorHandle){.ref = ref, .references = 1, .dtype = dtype, .task = task};
  return handle;
}

TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle, TF_Status *status) {
  if (!handle) {
    tenon_fail(status, TF_INVALID_ARGUMENT, "the handle to be shared is NULL");
    return NULL;
  }
  __atomic_add_fetch(&handle->references, 1, __ATOMIC_RELAXED);
  tenon_succeed(status);
  return handle;
}

void TFE_DeleteTensorHandle(TFE_TensorHandle *handle) {
  if (!handle || __atomic_sub_fetch(&handle->references, 1, __ATOMIC_ACQ_REL) > 0) return;
  tenon_release_handle(handle->ref, handle->pin);
  free(handle);
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle *handle) { return handle ? handle->dtype : 0; }

void *TFE_TensorHandleDevicePointer(TFE_TensorHandle *handle, TF_Status *status) {
  return (void *)tenon_pin_handle(handle, status);
}

TFE_TensorHandle *TFE_NewTensorHandleFromScalar(TF_DataType dtype, void *data, size_t length, TF_Status *status) {
  size_t size = TF_DataTypeSize(dtype);
  if (!data || !size || length != size) {
    tenon_fail(status, TF_INVALID_ARGUMENT, "%zu bytes are not one element of dtype %d", data ? length : 0, dtype);
    return NULL;
  }
  TF_Tensor *tensor = TF_AllocateTensor(dtype, NULL, 0, size);
  if (tensor) memcpy(TF_TensorData(tensor), data, size);
  TFE_TensorHandle *handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  return handle;
}

// A TFE_TensorDebugInfo is a list of one shape.
static TF_ShapeAndType *shape_in(TFE_TensorDebugInfo *info) { return ((TF_ShapeAndTypeList *)info)->items; }
void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo *info) { TF_DeleteShapeAndTypeList((TF_ShapeAndTypeList *)info); }
int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo *info) { return shape_in(info)->num_dims; }

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo *info, int index) {
  return index >= 0 && index < shape_in(info)->num_dims ? shape_in(info)->dims[index] : -1;
}

TF_ShapeAndTypeList *TF_NewShapeAndTypeList(int count) {
  TF_ShapeAndTypeList *list = tenon_allocate(1, sizeof *list);
  list->num_items = count < 0 ? 0 : count;
  list->items = tenon_allocate(list->num_items, sizeof *list->items);
  return list;
}

void TF_ShapeAndTypeListSetShape(TF_ShapeAndTypeList *list, int index, const int64_t *dims, int rank) {
  if (index < 0 || index >= list->num_items) return;
  TF_ShapeAndType *item = &list->items[index];
  int64_t *old = item->dims;
  item->num_dims = rank < 0 ? -1 : rank;
  item->dims = rank > 0 ? memcpy(tenon_allocate(rank, sizeof *dims), dims, rank * sizeof *dims) : NULL;
  free(old);
}

void TF_ShapeAndTypeListSetUnknownShape(TF_ShapeAndTypeList *list, int index) {
  TF_ShapeAndTypeListSetShape(list, index, NULL, -1);
}

void TF_ShapeAndTypeListSetDtype(TF_ShapeAndTypeList *list, int index, TF_DataType dtype) {
  if (index >= 0 && index < list->num_items) list->items[index].dtype = dtype;
}

void TF_DeleteShapeAndTypeList(TF_ShapeAndTypeList *list) {
  if (!list) return;
  for (int i = 0; i < list->num_items; i++) free(list->items[i].dims);
  free(list->items);
  free(list);
}

void TF_DeleteShapeAndTypeListArray(TF_ShapeAndTypeList **lists, int count) {
  for (int i = 0; lists && i < count; i++) TF_DeleteShapeAndTypeList(lists[i]);
  free(lists);
}

TF_OutputList *TF_NewOutputList(void) {
  TF_OutputList *list = tenon_allocate(1, sizeof *list);
  list->room = -1;
  return list;
}

void TF_DeleteOutputList(TF_OutputList *list) {
  if (list) free(list->items);
  free(list);
}

void TF_OutputListSetNumOutputs(TF_OutputList *list, int count, TF_Status *status) {
  if (!list || count < 0) return tenon_fail(status, TF_INVALID_ARGUMENT, "the list is NULL, or %d is negative", count);
  list->count = 0;
  list->room = count;
  tenon_succeed(status);
}

int TF_OutputListNumOutputs(TF_OutputList *list) { return list->count; }

TF_AbstractTensor *TF_OutputListGet(TF_OutputList *list, int i) {
  return i >= 0 && i < list->count ? list->items[i] : NULL;
}

void TF_OutputListPushBack(TF_OutputList *list, TF_AbstractTensor *tensor, TF_Status *status) {
  if (!list || !tensor) return tenon_fail(status, TF_INVALID_ARGUMENT, "the list or the tensor for it is NULL");
  list->items = tenon_resize(list->items, (list->count + 1) * sizeof tensor);
  list->items[list->count++] = tensor;
  tenon_succeed(status);
}

void TF_DeleteAbstractTensor(TF_AbstractTensor *tensor) { TFE_DeleteTensorHandle((TFE_TensorHandle *)tensor); }

static __thread tenon_ref thread;
static pthread_key_t thread_key;  // Only for its destructor.

static void end_thread(void *ref) {
  thread = 0;
  tenon_end_thread((tenon_ref)ref);
}

static void make_thread_key(void) { pthread_key_create(&thread_key, end_thread); }

tenon_ref tenon_thread(void) { return thread; }

void tenon_bind_thread(tenon_ref ref) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_thread_key);
  pthread_setspecific(thread_key, (void *)ref);
  thread = ref;
}

static void delete_managed(tenon_managed *managed) {
  tenon_end_export(managed->manager);
  free(managed);
}

tenon_managed *tenon_new_managed(tenon_ref release) {
  tenon_managed *managed = tenon_allocate(1, sizeof *managed);
  managed->manager = release;
  managed->deleter = delete_managed;
  return managed;
}

void TFE_CallDLManagedTensorDeleter(void *pointer) {
  tenon_managed *managed = pointer;
  if (managed && managed->deleter) managed->deleter(managed);
}

void tenon_call_with(void (*callback)(void *argument), void *argument) {
  if (callback) callback(argument);
}

TFE_TensorHandle *tenon_copy_to_device(TFE_CustomDevice *device, TFE_Context *context, TFE_TensorHandle *handle,
                                       TF_Status *status, void *info) {
  return device->copy_tensor_to_device(context, handle, status, info);
}

TFE_TensorHandle *tenon_copy_from_device(TFE_CustomDevice *device, TFE_Context *context, TFE_TensorHandle *handle,
                                         const char *target, TF_Status *status, void *info) {
  return device->copy_tensor_from_device(context, handle, target, status, info);
}

void tenon_execute_on_device(TFE_CustomDevice *device, TFE_Op *op, int *count, TFE_TensorHandle **outputs,
                             TF_Status *status, void *info) {
  device->execute(op, count, outputs, status, info);
}

TFE_TensorHandle *tenon_pack_on_device(TFE_CustomDevice *device, TFE_Context *context, TFE_TensorHandle **parts,
                                       int count, TF_Status *status, void *info) {
  return device->pack(context, parts, count, status, info);
}

bool tenon_shall_pin(TFE_CustomDevice *device, TFE_Op *op, TF_Status *status) {
  return device->shall_pin_to_this_device(op, status);
}

int tenon_custom_rank(TFE_CustomDeviceTensorHandle *methods, void *data, TF_Status *status) {
  return methods->num_dims(data, status);
}

int64_t tenon_custom_dim(TFE_CustomDeviceTensorHandle *methods, void *data, int index, TF_Status *status) {
  return methods->dim(data, index, status);
}
