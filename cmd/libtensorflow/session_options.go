package main

// #include "tenon.h"
import "C"

import (
	"context"

	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/internal/sandbox"
	"github.com/tenon-ml/tenon/internal/sessions"
	"github.com/tenon-ml/tenon/internal/sessions/target"
)

// sessionOptions is what a TF_SessionOptions refers to.
type sessionOptions struct {
	target string
	config *pb.ConfigProto
}

// settle gives a session what it has in TensorFlow: every file, and the standard error for print ops.
func (o *sessionOptions) settle() (sessions.Options, error) {
	options := sessions.Options{
		Config: o.config, Folders: []string{sandbox.Anywhere}, Print: printText, Limits: hostLimits(),
	}
	if o.target == "" {
		return options, nil
	}
	server, err := target.Parse(o.target, nil)
	options.Connect = server.Connect
	return options, err
}

//export TF_NewSessionOptions
func TF_NewSessionOptions() *C.TF_SessionOptions {
	defer guard(nil)
	return newObject[C.TF_SessionOptions](new(sessionOptions))
}

//export TF_DeleteSessionOptions
func TF_DeleteSessionOptions(options *C.TF_SessionOptions) {
	defer guard(nil)
	deleteObject(options)
}

//export TF_SetTarget
func TF_SetTarget(options *C.TF_SessionOptions, name *C.const_char) {
	defer guard(nil)
	valueOf[*sessionOptions](options).target = goString(name)
}

//export TF_SetConfig
func TF_SetConfig(options *C.TF_SessionOptions, data *C.const_void, length C.size_t, s *C.TF_Status) {
	run(s, func() error {
		config := new(pb.ConfigProto)
		err := parse(bytesAt(data, length), config)
		if err == nil {
			valueOf[*sessionOptions](options).config = config
		}
		return err
	})
}

//export TF_CreateConfig
func TF_CreateConfig(xla, growth C.uchar, cpus C.uint) *C.TF_Buffer {
	defer guard(nil)
	level := pb.OptimizerOptions_OFF
	if xla != 0 {
		level = pb.OptimizerOptions_ON_1
	}
	return bufferOf(&pb.ConfigProto{
		DeviceCount: map[string]int32{"CPU": int32(cpus)}, InterOpParallelismThreads: 1,
		GpuOptions:   &pb.GPUOptions{AllowGrowth: growth != 0},
		GraphOptions: &pb.GraphOptions{OptimizerOptions: &pb.OptimizerOptions{GlobalJitLevel: level}},
	})
}

//export TF_CreateRunOptions
func TF_CreateRunOptions(full C.uchar) *C.TF_Buffer {
	defer guard(nil)
	options := new(pb.RunOptions)
	if full != 0 {
		options.TraceLevel = pb.RunOptions_FULL_TRACE
	}
	return bufferOf(options)
}

//export TF_Reset
func TF_Reset(options *C.const_TF_SessionOptions, containers **C.const_char, n C.int, s *C.TF_Status) {
	run(s, func() error {
		o := valueOf[*sessionOptions](options)
		if o.target == "" {
			return closeLocalSessions()
		}
		server, err := target.Parse(o.target, nil)
		if err != nil {
			return err
		}
		return server.Reset(context.Background(), o.config, mapEach(sliceOf(containers, n), goString))
	})
}
