// Package config reads TensorFlow Serving's configuration files, which are protocol buffers in text form.
package config

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	spb "github.com/tenon-ml/tenon/internal/pb/servingpb"
	"github.com/tenon-ml/tenon/status"
	"github.com/tenon-ml/tenon/vfs"
)

// Model is serving.Model, which describes the fields.
type Model struct {
	Name     string
	BasePath string
	Latest   int
	All      bool
	Versions []int64
	Labels   map[string]int64
}

// Clone returns a copy that shares no memory, with its versions sorted and each there once.
func (m Model) Clone() Model {
	m.Versions, m.Labels = slices.Clone(m.Versions), maps.Clone(m.Labels)
	slices.Sort(m.Versions)
	m.Versions = slices.Compact(m.Versions)
	return m
}

// Check returns an error unless a server can take the list.
func Check(models []Model) error {
	seen := map[string]bool{}
	for i, m := range models {
		switch {
		case m.Name == "":
			return invalid("model %d of the list has no name", i+1)
		case seen[m.Name]:
			return invalid("model %q is in the list twice", m.Name)
		case m.BasePath == "":
			return invalid("model %q has no base path", m.Name)
		case m.Latest < 0:
			return invalid("model %q asks for the latest %d versions; want 1 or more", m.Name, m.Latest)
		case m.All && m.Latest > 0 || m.Versions != nil && (m.All || m.Latest > 0):
			return invalid("model %q has several version policies; want one", m.Name)
		}
		seen[m.Name] = true
	}
	return nil
}

// ReadModels reads a file for --model_config_file. It also returns the settings in it that have no effect.
func ReadModels(ctx context.Context, name string) (models []Model, ignored []string, err error) {
	var message spb.ModelServerConfig
	if err := read(ctx, name, &message); err != nil {
		return nil, nil, err
	}
	models, ignored, err = Models(&message)
	return models, ignored, status.Annotate(err, "%s", name)
}

// Models is ReadModels for a message.
func Models(message *spb.ModelServerConfig) (models []Model, ignored []string, err error) {
	// An empty file must not unload everything: it may be about to be written.
	if message.GetModelConfigList() == nil {
		return nil, nil, invalid(`want model_config_list { config { name: "..." base_path: "..." } }`)
	}
	for _, c := range message.GetModelConfigList().GetConfig() {
		if platform := c.GetModelPlatform(); platform != "" && platform != "tensorflow" {
			return nil, nil, invalid(`model %q has the model_platform %q; want "tensorflow"`, c.GetName(), platform)
		}
		if c.GetModelType() > spb.ModelConfig_TENSORFLOW {
			return nil, nil, invalid("model %q has the model_type %v; want TENSORFLOW", c.GetName(), c.GetModelType())
		}
		if c.GetLoggingConfig() != nil && ignored == nil {
			ignored = append(ignored, "logging_config")
		}
		policy := c.GetModelVersionPolicy()
		m := Model{
			Name: c.GetName(), BasePath: c.GetBasePath(), Labels: c.GetVersionLabels(),
			Latest: int(min(policy.GetLatest().GetNumVersions(), math.MaxInt32)), All: policy.GetAll() != nil,
		}
		if specific := policy.GetSpecific(); specific != nil {
			m.Versions = append([]int64{}, specific.GetVersions()...)
		}
		models = append(models, m)
	}
	if err := Check(models); err != nil {
		return nil, nil, err
	}
	return models, ignored, nil
}

func read(ctx context.Context, name string, message proto.Message) error {
	text, err := vfs.ReadFile(ctx, name)
	if err != nil {
		return err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err == nil {
		// The library ends a comment only at a line feed.
		err = prototext.Unmarshal([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), message)
	}
	if err != nil {
		// The library varies the space in its prefix on purpose.
		problem := strings.TrimLeft(strings.TrimPrefix(err.Error(), "proto:"), " \u00a0")
		return invalid("%s is not a %s in protobuf's text form: %s", name, message.ProtoReflect().Descriptor().Name(),
			problem)
	}
	return nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
