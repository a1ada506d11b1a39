package savedmodel

import (
	"maps"
	"slices"
	"sync"

	"github.com/tenon-ml/tenon/internal/limits"
	"github.com/tenon-ml/tenon/internal/pb"
	"github.com/tenon-ml/tenon/status"
)

// maxSharedValue is the size of the largest encoded attribute value that is worth looking for among earlier ones.
const maxSharedValue = 128

// decoder decodes nodes. Most of a graph is the same few attributes over and over, and it decodes each only once.
type decoder struct {
	words map[string]string
	attrs map[string]attribute // By the encoded map entry.
	nodes int
}

type attribute struct {
	name  string
	value *pb.AttrValue
}

func newDecoder() *decoder {
	return &decoder{words: make(map[string]string), attrs: make(map[string]attribute)}
}

// graph returns a GraphDef without its debug information, and its library apart.
func (d *decoder) graph(message []byte) (*pb.GraphDef, *library, error) {
	graph := new(pb.GraphDef)
	lib := &library{decoder: d, encoded: make(map[string][]byte), decoded: make(map[string]*pb.FunctionDef)}
	err := eachField(message, func(f field) error {
		switch {
		case f.holds(graphNodes):
			node, err := d.node(f.payload)
			graph.Node = append(graph.Node, node)
			return err
		case f.holds(graphLibrary):
			return lib.add(f.payload)
		case f.holds(graphDebugInfo):
			return nil
		}
		return merge(graph, f.whole)
	})
	return graph, lib, err
}

func (d *decoder) function(message []byte) (*pb.FunctionDef, error) {
	function := new(pb.FunctionDef)
	return function, eachField(message, func(f field) error {
		if !f.holds(functionNodes) {
			return merge(function, f.whole)
		}
		node, err := d.node(f.payload)
		function.NodeDef = append(function.NodeDef, node)
		return err
	})
}

func (d *decoder) node(message []byte) (*pb.NodeDef, error) {
	const between = 1 << 16 // A node takes a hundred times the memory of its shortest encoding.
	if d.nodes++; d.nodes%between == 0 {
		if err := limits.CheckHeap("the graph", 64<<20); err != nil {
			return nil, err
		}
	}
	node := new(pb.NodeDef)
	return node, eachField(message, func(f field) error {
		switch {
		case f.holds(nodeName):
			node.Name = string(f.payload)
		case f.holds(nodeOp):
			node.Op = d.word(f.payload)
		case f.holds(nodeInputs):
			node.Input = append(node.Input, string(f.payload))
		case f.holds(nodeDevice):
			node.Device = d.word(f.payload)
		case f.holds(nodeAttrs):
			a, err := d.attribute(f.payload)
			if node.Attr == nil {
				node.Attr = make(map[string]*pb.AttrValue)
			}
			node.Attr[a.name] = a.value
			return err
		default:
			return merge(node, f.whole)
		}
		return nil
	})
}

func (d *decoder) word(text []byte) string {
	word, ok := d.words[string(text)]
	if !ok {
		word = string(text)
		d.words[word] = word
	}
	return word
}

func (d *decoder) attribute(entry []byte) (attribute, error) {
	small := len(entry) <= maxSharedValue
	if small {
		if a, ok := d.attrs[string(entry)]; ok {
			return a, nil
		}
	}
	name, value, err := mapEntry(entry)
	if err != nil {
		return attribute{}, err
	}
	a := attribute{d.word(name), new(pb.AttrValue)}
	if !small {
		return a, decodeLargeValue(a.value, value)
	}
	if err := merge(a.value, value); err != nil {
		return attribute{}, err
	}
	d.attrs[string(entry)] = a
	return a, nil
}

// decodeLargeValue leaves a tensor's content where it is, so that a frozen graph's weights are not copied.
func decodeLargeValue(value *pb.AttrValue, message []byte) error {
	return eachField(message, func(f field) error {
		if !f.holds(attrTensor) {
			return merge(value, f.whole)
		}
		if value.GetTensor() == nil {
			value.Value = &pb.AttrValue_Tensor{Tensor: new(pb.TensorProto)}
		}
		tensor := value.GetTensor()
		return eachField(f.payload, func(f field) error {
			if !f.holds(tensorContent) {
				return merge(tensor, f.whole)
			}
			tensor.TensorContent = slices.Clip(f.payload)
			return nil
		})
	})
}

// library holds a graph's functions, most of which inference never calls.
type library struct {
	encoded map[string][]byte

	mu      sync.Mutex
	decoder *decoder
	decoded map[string]*pb.FunctionDef
}

func (l *library) add(message []byte) error {
	return eachField(message, func(f field) error {
		if !f.holds(libraryFunctions) {
			return nil
		}
		signature, err := payloadOf(f.payload, functionSignature)
		if err != nil {
			return err
		}
		name, err := payloadOf(signature, opName)
		l.encoded[string(name)] = f.payload
		return err
	})
}

// decode returns a function without keeping it. The caller holds l.mu, or has not yet shared l.
func (l *library) decode(name string) (*pb.FunctionDef, error) {
	message, ok := l.encoded[name]
	if !ok {
		return nil, status.Errorf(status.NotFound, "the model has no function %q", name)
	}
	function, err := l.decoder.function(message)
	if err != nil {
		return nil, status.Errorf(status.DataLoss, "the model's function %q is damaged: %v", name, err)
	}
	return function, nil
}

// Function returns a function of the graph's library, which it decodes on first use. An absent one is NOT_FOUND.
// It is safe for concurrent use.
func (m *Model) Function(name string) (*pb.FunctionDef, error) {
	l := m.library
	l.mu.Lock()
	defer l.mu.Unlock()
	if function, ok := l.decoded[name]; ok {
		return function, nil
	}
	function, err := l.decode(name)
	if err == nil {
		l.decoded[name] = function
	}
	return function, err
}

// HasFunction reports whether the library has a function, without decoding it.
func (m *Model) HasFunction(name string) bool {
	_, ok := m.library.encoded[name]
	return ok
}

// FunctionNames returns the names of the library's functions in sorted order.
func (m *Model) FunctionNames() []string { return slices.Sorted(maps.Keys(m.library.encoded)) }
