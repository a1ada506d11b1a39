package main

// #include "tenon.h"
import "C"

import (
	"slices"

	"github.com/tenon-ml/tenon/device"
	"github.com/tenon-ml/tenon/internal/engine"
	"github.com/tenon-ml/tenon/internal/graphdef"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/tfe"
	"github.com/tenon-ml/tenon/status"
)

func contextOf(c *C.TFE_Context) *tfe.Context { return valueOf[*tfe.Context](c) }

// copyPolicies is in the order of TFE_ContextDevicePlacementPolicy.
var copyPolicies = [...]device.CopyPolicy{device.Explicit, device.Warn, device.Silent, device.SilentForInt32}

func copyPolicyOf(policy C.TFE_ContextDevicePlacementPolicy) device.CopyPolicy {
	if int(policy) >= len(copyPolicies) {
		panic(misuse{invalidf("%d is not a placement policy", policy)})
	}
	return copyPolicies[policy]
}

//export TFE_NewContextOptions
func TFE_NewContextOptions() *C.TFE_ContextOptions {
	defer guard(nil)
	return newObject[C.TFE_ContextOptions](&tfe.Options{Print: printText})
}

//export TFE_DeleteContextOptions
func TFE_DeleteContextOptions(o *C.TFE_ContextOptions) {
	defer guard(nil)
	deleteObject(o)
}

//export TFE_ContextOptionsSetConfig
func TFE_ContextOptionsSetConfig(o *C.TFE_ContextOptions, data *C.const_void, length C.size_t, s *C.TF_Status) {
	run(s, func() error {
		config := new(pb.ConfigProto)
		err := parse(bytesAt(data, length), config)
		if err == nil {
			valueOf[*tfe.Options](o).Config = config
		}
		return err
	})
}

//export TFE_ContextOptionsSetAsync
func TFE_ContextOptionsSetAsync(o *C.TFE_ContextOptions, async C.uchar) {
	defer guard(nil)
	valueOf[*tfe.Options](o).Async = async != 0
}

//export TFE_ContextOptionsSetDevicePlacementPolicy
func TFE_ContextOptionsSetDevicePlacementPolicy(o *C.TFE_ContextOptions, policy C.TFE_ContextDevicePlacementPolicy) {
	defer guard(nil)
	valueOf[*tfe.Options](o).Policy = copyPolicyOf(policy)
}

//export TFE_NewContext
func TFE_NewContext(o *C.const_TFE_ContextOptions, s *C.TF_Status) *C.TFE_Context {
	return produce(s, func() (*C.TFE_Context, error) {
		options := *valueOf[*tfe.Options](o)
		options.Limits = hostLimits()
		c, err := tfe.NewContext(options)
		if err != nil {
			return nil, err
		}
		return newObject[C.TFE_Context](c), nil
	})
}

//export TFE_DeleteContext
func TFE_DeleteContext(c *C.TFE_Context) {
	defer guard(nil)
	defer deleteObject(c) // Only then, since a custom device may use it while it closes.
	if c != nil {
		if eager, ok := valueOf[any](c).(*tfe.Context); ok {
			eager.Close()
		}
	}
}

//export TFE_ContextListDevices
func TFE_ContextListDevices(c *C.TFE_Context, s *C.TF_Status) *C.TF_DeviceList {
	return produce(s, func() (*C.TF_DeviceList, error) { return newDeviceList(contextOf(c).Devices()), nil })
}

//export TFE_ContextClearCaches
func TFE_ContextClearCaches(c *C.TFE_Context) {
	defer guard(nil)
	contextOf(c).ClearCaches()
}

//export TFE_ContextSetSoftDevicePlacement
func TFE_ContextSetSoftDevicePlacement(c *C.TFE_Context, soft C.uchar, s *C.TF_Status) {
	run(s, func() error {
		contextOf(c).Engine.SetSoftPlacement(soft != 0)
		return nil
	})
}

//export TFE_ContextStartStep
func TFE_ContextStartStep(c *C.TFE_Context) {
	defer guard(nil)
	contextOf(c).StartStep()
}

//export TFE_ContextEndStep
func TFE_ContextEndStep(c *C.TFE_Context) {
	defer guard(nil)
	contextOf(c).EndStep()
}

//export TFE_ContextAddFunctionDef
func TFE_ContextAddFunctionDef(c *C.TFE_Context, data *C.const_char, length C.size_t, s *C.TF_Status) {
	run(s, func() error {
		def := new(pb.FunctionDef)
		if err := parse(bytesAt(data, length), def); err != nil {
			return err
		}
		return contextOf(c).AddFunctions(def)
	})
}

//export TFE_ContextAddFunction
func TFE_ContextAddFunction(c *C.TFE_Context, f *C.TF_Function, s *C.TF_Status) {
	run(s, func() error { return contextOf(c).AddFunctions(functionOf(f).Library()...) })
}

//export TFE_ContextGetFunction
func TFE_ContextGetFunction(c *C.TFE_Context, name *C.const_char, s *C.TF_Status) *C.TF_Function {
	return produce(s, func() (*C.TF_Function, error) {
		def, err := contextFunction(c, name)
		if err != nil {
			return nil, err
		}
		return newFunction(graphdef.NewFunction(def)), nil
	})
}

//export TFE_ContextRemoveFunction
func TFE_ContextRemoveFunction(c *C.TFE_Context, name *C.const_char, s *C.TF_Status) {
	run(s, func() error { return contextOf(c).RemoveFunction(goString(name)) })
}

//export TFE_ContextHasFunction
func TFE_ContextHasFunction(c *C.TFE_Context, name *C.const_char) C.uchar {
	defer guard(nil)
	return cBool(contextOf(c).Function(goString(name)) != nil)
}

func contextFunction(c *C.TFE_Context, name *C.char) (*pb.FunctionDef, error) {
	if def := contextOf(c).Function(goString(name)); def != nil {
		return def, nil
	}
	return nil, status.Errorf(status.NotFound, "the context has no function %q", goString(name))
}

//export TFE_ContextGetFunctionDef
func TFE_ContextGetFunctionDef(c *C.TFE_Context, name *C.const_char, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error {
		def, err := contextFunction(c, name)
		if err != nil {
			return err
		}
		return fillBufferWith(out, def)
	})
}

//export TFE_ContextEnableRunMetadata
func TFE_ContextEnableRunMetadata(c *C.TFE_Context) {
	defer guard(nil)
	contextOf(c).Record(true)
}

//export TFE_ContextDisableRunMetadata
func TFE_ContextDisableRunMetadata(c *C.TFE_Context) {
	defer guard(nil)
	contextOf(c).Record(false)
}

//export TFE_ContextExportRunMetadata
func TFE_ContextExportRunMetadata(c *C.TFE_Context, out *C.TF_Buffer, s *C.TF_Status) {
	run(s, func() error {
		if required(out).data != nil {
			return fillBuffer(out, nil) // It is refused before anything is lost.
		}
		metadata, err := contextOf(c).TakeMetadata()
		if err != nil {
			return err
		}
		return fillBufferWith(out, metadata)
	})
}

// threadOf returns nil for a thread that has changed no setting.
func threadOf(ref C.tenon_ref) *tfe.Thread {
	if ref == 0 {
		return nil
	}
	return deref[*tfe.Thread](ref)
}

// ownThread is for a change of the calling thread's settings. A call from C stays on its thread until it returns.
func ownThread() *tfe.Thread {
	if C.tenon_thread() == 0 {
		C.tenon_bind_thread(newRef(new(tfe.Thread)))
	}
	return threadOf(C.tenon_thread())
}

//export tenon_end_thread
func tenon_end_thread(ref C.tenon_ref) {
	defer guard(nil)
	dropRef(ref).(*tfe.Thread).End()
}

//export TFE_ContextSetThreadLocalDevicePlacementPolicy
func TFE_ContextSetThreadLocalDevicePlacementPolicy(c *C.TFE_Context, policy C.TFE_ContextDevicePlacementPolicy) {
	defer guard(nil)
	contextOf(c).SetPolicy(ownThread(), copyPolicyOf(policy))
}

//export TFE_ContextGetDevicePlacementPolicy
func TFE_ContextGetDevicePlacementPolicy(c *C.TFE_Context) C.TFE_ContextDevicePlacementPolicy {
	defer guard(nil)
	policy := contextOf(c).Policy(threadOf(C.tenon_thread()))
	return C.TFE_ContextDevicePlacementPolicy(slices.Index(copyPolicies[:], policy))
}

//export TFE_NewExecutor
func TFE_NewExecutor(async, _ C.bool, limit C.int) *C.TFE_Executor {
	defer guard(nil)
	var e *engine.Executor
	if async {
		e = engine.NewExecutor(int(limit))
	}
	return newObject[C.TFE_Executor](e)
}

//export TFE_DeleteExecutor
func TFE_DeleteExecutor(e *C.TFE_Executor) {
	defer guard(nil)
	deleteObject(e)
}

//export TFE_ExecutorIsAsync
func TFE_ExecutorIsAsync(e *C.TFE_Executor) C.bool {
	defer guard(nil)
	return valueOf[*engine.Executor](e) != nil
}

//export TFE_ExecutorWaitForAllPendingNodes
func TFE_ExecutorWaitForAllPendingNodes(e *C.TFE_Executor, s *C.TF_Status) {
	run(s, func() error { return tfe.WaitFor(valueOf[*engine.Executor](e)) })
}

//export TFE_ExecutorClearError
func TFE_ExecutorClearError(e *C.TFE_Executor) {
	defer guard(nil)
	if async := valueOf[*engine.Executor](e); async != nil {
		async.Clear()
	}
}

//export TFE_ContextSetExecutorForThread
func TFE_ContextSetExecutorForThread(c *C.TFE_Context, e *C.TFE_Executor) {
	defer guard(nil)
	contextOf(c).SetExecutor(ownThread(), valueOf[*engine.Executor](e))
}

//export TFE_ContextGetExecutorForThread
func TFE_ContextGetExecutorForThread(c *C.TFE_Context) *C.TFE_Executor {
	defer guard(nil)
	return newObject[C.TFE_Executor](contextOf(c).Executor(threadOf(C.tenon_thread())))
}

//export TFE_ContextAsyncWait
func TFE_ContextAsyncWait(c *C.TFE_Context, s *C.TF_Status) {
	run(s, func() error { return contextOf(c).Wait() })
}
