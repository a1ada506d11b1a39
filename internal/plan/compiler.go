package plan

import (
	"strings"

	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/kernels"
	"github.com/tenon-ml/tenon/internal/ops"
	"github.com/tenon-ml/tenon/internal/pb"
)

// WithCompiler returns c with an environment in which kernels can run functions.
func (c Config) WithCompiler() Config {
	if c.Env.Compiler == nil {
		c.Env.Compiler = compiler{threads: c.Threads, off: c.Off}
	}
	return c
}

type compiler struct {
	threads int
	off     []string
}

func (c compiler) Compile(env *ops.Env, graph *pb.GraphDef, feeds, fetches []string) (ops.Compiled, error) {
	if err := env.Limits.CheckDepth(env.Depth + 1); err != nil {
		return nil, err
	}
	request := ir.Request{Feeds: feeds}
	for _, fetch := range fetches {
		if target, ok := strings.CutPrefix(fetch, "^"); ok {
			request.Targets = append(request.Targets, target)
		} else {
			request.Fetches = append(request.Fetches, fetch)
		}
	}
	source, err := ir.NewSource(graph, nil, kernels.Registry())
	if err != nil {
		return nil, err
	}
	source.Off, source.Limits = c.off, env.Limits
	g, err := source.Import(env.Context, request)
	if err != nil {
		return nil, err
	}
	if err := Check(g); err != nil {
		return nil, err
	}
	config := Config{Env: *env, Threads: c.threads, Off: c.off}
	config.Env.Context, config.Env.Depth = nil, env.Depth+1
	f, err := NewFunction(env.Context, g, config)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Check returns the error of an imported graph that can't run. That names all its missing ops, if it has any.
func Check(g *ir.Graph) error {
	if missing := g.Missing(); len(missing) > 0 {
		return kernels.MissingError(missing)
	}
	return g.Fault()
}
