package savedmodel

import (
	"bytes"
	"path"
	"strings"

	"github.com/tenon-ml/tenon/internal/bundle"
	"github.com/tenon-ml/tenon/status"
)

// headSize is how much of a file tells whether it is of another format.
const headSize = 4096

const (
	askForSavedModel = "ask for the SavedModel that it came from"
	notTensorFlow    = "it must be converted to a TensorFlow SavedModel first"
	exportCheckpoint = "it must be exported first: in Python, build the model, restore the checkpoint, " +
		"and call model.export(DIR) or tf.saved_model.save(model, DIR)"
)

func notAModel(name, what, advice string) error {
	return status.Errorf(status.InvalidArgument, "%s is %s, not a SavedModel or a GraphDef; %s", name, what, advice)
}

func exportKeras(name string) string {
	return `export it in Python: keras.saving.load_model("` + name + `").export("DIR")`
}

// refuseForeign returns an error that says what a file is, if its head is that of a well-known other format.
func refuseForeign(name string, head []byte) error {
	at := func(offset int, magic string) bool {
		return len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(magic))
	}
	switch {
	case len(head) == 0:
		return status.Errorf(status.DataLoss, "%s is empty; copy or download it again", name)
	case isShard(name): // It has no head of its own, and may be huge.
		return notAModel(name, "part of a checkpoint", exportCheckpoint)
	case at(0, "\x89HDF") && strings.HasSuffix(name, ".weights.h5"):
		return notAModel(name, "a file of Keras weights (HDF5)", "it needs the model's code too. In Python, "+
			`build the model, and then: model.load_weights("`+name+`"); model.export("DIR")`)
	case at(0, "\x89HDF"):
		return notAModel(name, "a Keras HDF5 file",
			exportKeras(name)+". If it holds only weights, it needs the model's code too")
	case at(4, "TFL3"):
		return notAModel(name, "a TensorFlow Lite model", askForSavedModel)
	case at(0, "PK\x03\x04"), at(0, "PK\x05\x06"):
		return refuseZip(name, head)
	case at(0, "\x1f\x8b"):
		return notAModel(name, "a gzip archive", "unpack it (tar -xzf, or gunzip) and give what is inside")
	case at(257, "ustar"), at(0, "\xfd7zXZ\x00"), at(0, "BZh"), at(0, "\x28\xb5\x2f\xfd"), at(0, "7z\xbc\xaf"):
		return notAModel(name, "an archive", "unpack it and give the folder inside")
	case at(0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"):
		return notAModel(name, "a PyTorch file", notTensorFlow)
	case at(0, "\x80\x02"), at(0, "\x80\x03"), at(0, "\x80\x04"), at(0, "\x80\x05"):
		return notAModel(name, "a Python pickle", "load it in Python and export a SavedModel")
	case at(0, "GGUF"):
		return notAModel(name, "a GGUF model", notTensorFlow)
	case at(4, "\x00\x00\x00\x00{\""):
		return notAModel(name, "a file of safetensors weights", notTensorFlow)
	}
	return bundle.RefusePointer(name, head)
}

func refuseZip(name string, head []byte) error {
	has := func(member string) bool { return bytes.Contains(head, []byte(member)) }
	switch extension := path.Ext(name); {
	case extension == ".keras", has("config.json") && (has("metadata.json") || has("model.weights.h5")):
		return notAModel(name, "a Keras model (.keras)", exportKeras(name))
	case extension == ".pt", extension == ".pth", has("data.pkl"):
		return notAModel(name, "a PyTorch file", notTensorFlow)
	}
	return notAModel(name, "a zip archive", "unpack it and give the folder inside")
}

// explainUnknown says what a file may be that has neither a graph nor a well-known head.
func explainUnknown(name string, file []byte) error {
	const indexMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
	text := bytes.TrimSpace(plainText(file))
	start := bytes.ToLower(text[:min(len(text), headSize)])
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	isJSON := bytes.HasPrefix(start, []byte("{"))
	switch base, extension := path.Base(name), path.Ext(name); {
	case len(text) == 0:
		return status.Errorf(status.DataLoss, "%s is empty but for spaces; copy or download it again", name)
	case bytes.HasPrefix(start, []byte("<")) &&
		(bytes.Contains(start, []byte("<html")) || bytes.Contains(start, []byte("<!doctype html"))):
		return notAModel(name, "an HTML page", "the download saved the page about the model; fetch the raw file")
	case isJSON && (has(`"modelTopology"`) || has(`"weightsManifest"`)):
		return notAModel(name, "a TensorFlow.js model", askForSavedModel)
	case isJSON && has(`"class_name"`):
		return notAModel(name, "the configuration of a Keras model",
			`in Python, build the model from it, load its weights, and call model.export("DIR")`)
	case bytes.HasSuffix(file, []byte(indexMagic)), firstField(text) == "model_checkpoint_path",
		isCheckpointFile(base):
		return notAModel(name, "part of a checkpoint", exportCheckpoint)
	case base == "fingerprint.pb", base == "keras_metadata.pb":
		return notAModel(name, "a side file of a model", "give the folder that holds it")
	case extension == ".onnx":
		return refuseONNX(name)
	case extension == ".pt", extension == ".pth":
		return notAModel(name, "a PyTorch file", notTensorFlow)
	}
	return status.Errorf(status.DataLoss,
		"%s is damaged, or neither a SavedModel nor a GraphDef: it begins with %q", name, file[:min(len(file), 16)])
}

func refuseONNX(name string) error {
	return notAModel(name, "an ONNX model", askForSavedModel+", or convert it with onnx2tf")
}

func isCheckpointFile(base string) bool {
	extension := path.Ext(base)
	return base == "checkpoint" || extension == ".index" || extension == ".meta" || isShard(base)
}

func isShard(name string) bool { return strings.HasPrefix(path.Ext(name), ".data-0") }
