package main

// #include "tenon.h"
import "C"

import (
	"cmp"
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/dense"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/request"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/tensor"
)

// customDevice is a device that is made of C callbacks. It takes all inputs where they lie.
type customDevice struct {
	name      string
	context   *C.TFE_Context
	engine    *engine.Context
	callbacks *C.TFE_CustomDevice
	info      unsafe.Pointer
}

// customValue is a custom device's tensor. Each handle that has adopted it holds one reference.
type customValue struct {
	dtype      tensor.DType
	data       unsafe.Pointer
	methods    *C.TFE_CustomDeviceTensorHandle
	references atomic.Int64
}

func (v *customValue) DType() tensor.DType { return v.dtype }

func (v *customValue) Shape() (shape tensor.Shape, err error) {
	err = callWithStatus(func(s *C.TF_Status) {
		rank := C.tenon_custom_rank(v.methods, v.data, s)
		if rank < 0 || rank > dense.MaxRank {
			return
		}
		shape = tensor.Shape{}
		for i := C.int(0); i < rank && s.code == C.TF_OK; i++ {
			shape = append(shape, max(int(C.tenon_custom_dim(v.methods, v.data, i, s)), dense.Unknown))
		}
	})
	return shape, err
}

func (v *customValue) Release() {
	if v.references.Add(-1) == 0 {
		C.tenon_call_with(v.methods.deallocator, v.data)
	}
}

func (d *customDevice) Name() string                        { return d.name }
func (d *customDevice) Hosts(*device.Op, device.Guest) bool { return true }

func (d *customDevice) Close() error {
	C.tenon_call_with(d.callbacks.delete_device, d.info)
	return nil
}

// lend returns C handles for some values, which deleteHandles gives back, also after an error.
func (d *customDevice) lend(values ...device.Value) (handles []*C.TFE_TensorHandle, err error) {
	for _, v := range values {
		h := engine.HandleOf(v)
		if own, ok := v.(*customValue); ok {
			own.references.Add(1)
			h, err = d.engine.Adopt(d.name, own)
		} else {
			err = engine.RetainAll([]*engine.Handle{h})
		}
		if err != nil {
			return handles, err
		}
		handles = append(handles, newHandle(d.context, h))
	}
	return handles, nil
}

func deleteHandles(handles []*C.TFE_TensorHandle) {
	for _, h := range handles {
		C.TFE_DeleteTensorHandle(h)
	}
}

// receive has a callback make one handle of some values, and returns a reference to that.
func (d *customDevice) receive(values []device.Value,
	callback func(handles []*C.TFE_TensorHandle, s *C.TF_Status) *C.TFE_TensorHandle,
) (*engine.Handle, error) {
	handles, err := d.lend(values...)
	defer deleteHandles(handles)
	var result *C.TFE_TensorHandle
	if err == nil {
		err = callWithStatus(func(s *C.TF_Status) { result = callback(handles, s) })
	}
	if err != nil {
		return nil, err
	}
	defer C.TFE_DeleteTensorHandle(result)
	return d.retain(result)
}

func (d *customDevice) retain(result *C.TFE_TensorHandle) (*engine.Handle, error) {
	if result == nil {
		return nil, status.Errorf(status.Internal, "the device %s reported success, and gave a NULL handle", d.name)
	}
	h := handleOf(result)
	return h, engine.RetainAll([]*engine.Handle{h})
}

func (d *customDevice) give(h *engine.Handle, err error) (device.Value, error) {
	if err != nil {
		return nil, err
	}
	return d.engine.Give(h), nil
}

func (d *customDevice) Import(_ context.Context, from device.Guest) (device.Value, error) {
	return d.give(d.receive([]device.Value{from}, func(in []*C.TFE_TensorHandle, s *C.TF_Status) *C.TFE_TensorHandle {
		return C.tenon_copy_to_device(d.callbacks, d.context, in[0], s, d.info)
	}))
}

func (d *customDevice) CopyIn(ctx context.Context, t *tensor.Tensor) (device.Value, error) {
	return d.Import(ctx, d.engine.Guest(engine.Wrap((*dense.Tensor)(t).Keep())))
}

func (d *customDevice) CopyOut(ctx context.Context, v device.Value) (*tensor.Tensor, error) {
	h, err := d.receive([]device.Value{v}, func(in []*C.TFE_TensorHandle, s *C.TF_Status) *C.TFE_TensorHandle {
		return C.tenon_copy_from_device(d.callbacks, d.context, in[0], lastingName(d.engine.Devices()[0]), s, d.info)
	})
	if err != nil {
		return nil, err
	}
	defer h.Release()
	if h.Whereabouts() == d.name {
		return nil, status.Errorf(status.Internal, "the device %s was to copy a tensor out, and left it there", d.name)
	}
	t, err := h.Keep(ctx)
	return (*tensor.Tensor)(t), err
}

func (d *customDevice) Pack(_ context.Context, parts []device.Value) (device.Value, error) {
	if d.callbacks.pack == nil {
		return nil, status.Errorf(status.Unimplemented, "a part is on %s, which has no pack callback", d.name)
	}
	return d.give(d.receive(parts, func(in []*C.TFE_TensorHandle, s *C.TF_Status) *C.TFE_TensorHandle {
		return C.tenon_pack_on_device(d.callbacks, d.context, &in[0], C.int(len(in)), s, d.info)
	}))
}

// describe returns an op without inputs, which the caller deletes, also after an error.
func (d *customDevice) describe(op *device.Op) (*C.TFE_Op, error) {
	name := cString(op.Type())
	defer free(name)
	described := C.tenon_new_op(d.context, name)
	described.device = cString(op.Requested())
	return described, setOpAttrs(described, (*request.Op)(op).Node().Attrs())
}

// Declines leaves the op to the device unless the callback succeeds and says no.
func (d *customDevice) Declines(op *device.Op) bool {
	if d.callbacks.shall_pin_to_this_device == nil {
		return false
	}
	described, err := d.describe(op)
	defer C.TFE_DeleteOp(described)
	var wanted C.bool
	if err == nil {
		err = callWithStatus(func(s *C.TF_Status) { wanted = C.tenon_shall_pin(d.callbacks, described, s) })
	}
	return err == nil && !bool(wanted)
}

func (d *customDevice) Call(ctx context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	return d.Execute(ctx, op, inputs)
}

func (d *customDevice) Execute(_ context.Context, op *device.Op, inputs []device.Value) ([]device.Value, error) {
	described, err := d.describe(op)
	defer C.TFE_DeleteOp(described)
	handles, failure := d.lend(inputs...)
	defer deleteHandles(handles)
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	for _, h := range handles {
		C.TFE_OpAddInput(described, h, nil)
	}
	outputs := make([]*C.TFE_TensorHandle, len(op.Outputs()))
	count := C.int(len(outputs))
	if err := callWithStatus(func(s *C.TF_Status) {
		C.tenon_execute_on_device(d.callbacks, described, &count, unsafe.SliceData(outputs), s, d.info)
	}); err != nil {
		return nil, err
	}
	outputs = outputs[:min(max(int(count), 0), len(outputs))]
	defer deleteHandles(outputs)
	results := make([]*engine.Handle, len(outputs))
	for i, output := range outputs {
		if results[i], err = d.retain(output); err != nil {
			engine.ReleaseAll(results[:i])
			return nil, err
		}
	}
	values := make([]device.Value, len(results))
	for i, h := range results {
		values[i] = d.engine.Give(h)
	}
	return values, nil
}

//export TFE_RegisterCustomDevice
func TFE_RegisterCustomDevice(c *C.TFE_Context, callbacks C.TFE_CustomDevice, name *C.const_char, info unsafe.Pointer,
	s *C.TF_Status,
) {
	run(s, func() error {
		d := &customDevice{name: goString(name), context: c, callbacks: &callbacks, info: info}
		if c == nil || callbacks.copy_tensor_to_device == nil || callbacks.copy_tensor_from_device == nil ||
			callbacks.execute == nil {
			return cmp.Or(d.Close(), invalidf("the device %s needs a context, and callbacks to copy and execute", d.name))
		}
		if parsed, err := device.ParseName(d.name); err == nil {
			d.name = parsed.String()
		}
		d.engine = contextOf(c).Engine
		return contextOf(c).AddDevice(d)
	})
}

func findCustomDevice(c *C.TFE_Context, name *C.char) *customDevice {
	_, found, _ := contextOf(c).Engine.Device(goString(name))
	d, _ := found.(*customDevice)
	return d
}

//export TFE_IsCustomDevice
func TFE_IsCustomDevice(c *C.TFE_Context, name *C.const_char) C.bool {
	defer guard(nil)
	return findCustomDevice(c, name) != nil
}

//export TFE_NewCustomDeviceTensorHandle
func TFE_NewCustomDeviceTensorHandle(c *C.TFE_Context, name *C.const_char, dtype C.TF_DataType, data unsafe.Pointer,
	methods C.TFE_CustomDeviceTensorHandle, s *C.TF_Status,
) *C.TFE_TensorHandle {
	return produce(s, func() (*C.TFE_TensorHandle, error) {
		v := &customValue{dtype: tensor.DType(dtype), data: data, methods: &methods}
		v.references.Store(1)
		defer v.Release()
		d := findCustomDevice(c, name)
		switch {
		case d == nil:
			return nil, invalidf("the context has no custom device %q", goString(name))
		case !dense.DType(dtype).Valid() || methods.num_dims == nil || methods.dim == nil:
			return nil, invalidf("a tensor of %s needs a known dtype, and callbacks for its shape", d.name)
		}
		handles, err := d.lend(v)
		if err != nil {
			return nil, err
		}
		return handles[0], nil
	})
}
