package main

// #include "tenon.h"
import "C"

import (
	"context"

	"github.com/tenon-ml/tenon/internal/graphgrad"
)

//export TF_AddGradients
func TF_AddGradients(graph *C.TF_Graph, ys *C.TF_Output, nYs C.int, xs *C.TF_Output, nXs C.int, upstream *C.TF_Output,
	s *C.TF_Status, out *C.TF_Output,
) {
	defer guard(s)
	TF_AddGradientsWithPrefix(graph, nil, ys, nYs, xs, nXs, upstream, s, out)
}

//export TF_AddGradientsWithPrefix
func TF_AddGradientsWithPrefix(graph *C.TF_Graph, prefix *C.const_char, ys *C.TF_Output, nYs C.int, xs *C.TF_Output,
	nXs C.int, upstream *C.TF_Output, s *C.TF_Status, out *C.TF_Output,
) {
	run(s, func() error {
		g, room := graphOf(graph), C.int(len(sliceOf(out, nXs)))
		r := graphgrad.Request{Ys: graphOutputs(ys, nYs), Xs: graphOutputs(xs, nXs), Prefix: goString(prefix)}
		if upstream != nil {
			r.Upstream = graphOutputs(upstream, nYs)
		}
		added, err := graphgrad.Add(context.Background(), g.Graph, r)
		fillArray(out, room, added, g.output)
		return err
	})
}
