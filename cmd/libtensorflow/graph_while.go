package main

// #include "tenon.h"
import "C"

import (
	"unsafe"
)

//export TF_NewWhile
func TF_NewWhile(graph *C.TF_Graph, inputs *C.TF_Output, n C.int, s *C.TF_Status) C.TF_WhileParams {
	return produce(s, func() (C.TF_WhileParams, error) {
		loop, err := graphOf(graph).NewLoop(graphOutputs(inputs, n))
		if err != nil {
			return C.TF_WhileParams{}, err
		}
		cond, body := newGraphObject(loop.Cond.Graph), newGraphObject(loop.Body.Graph)
		cond.loop, cond.outer = loop, graphOf(graph).retain()
		return C.TF_WhileParams{
			ninputs:    n,
			cond_graph: newObject[C.TF_Graph](cond), cond_inputs: unsafe.SliceData(cArray(loop.Cond.Variables, cond.output)),
			body_graph: newObject[C.TF_Graph](body), body_inputs: unsafe.SliceData(cArray(loop.Body.Variables, body.output)),
			body_outputs: unsafe.SliceData(allocate[C.TF_Output](int(n))),
		}, nil
	})
}

//export TF_FinishWhile
func TF_FinishWhile(params *C.const_TF_WhileParams, s *C.TF_Status, outputs *C.TF_Output) {
	run(s, func() error {
		cond := graphOf(required(params).cond_graph)
		defer TF_AbortWhile(params)
		required(outputs)
		last, err := cond.loop.Finish(goString(params.name), graphOutput(params.cond_output),
			graphOutputs(params.body_outputs, params.ninputs))
		fillArray(outputs, params.ninputs, last, cond.outer.output)
		return err
	})
}

//export TF_AbortWhile
func TF_AbortWhile(params *C.const_TF_WhileParams) {
	defer guard(nil)
	if params == nil || params.cond_graph == nil {
		return
	}
	graphOf(params.cond_graph).outer.release()
	TF_DeleteGraph(params.cond_graph)
	TF_DeleteGraph(params.body_graph)
	free(params.cond_inputs)
	free(params.body_inputs)
	free(params.body_outputs)
}
