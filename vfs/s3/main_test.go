package s3_test

import (
	"os"
	"testing"

	"github.com/tenon-ml/tenon/internal/objects/objectstest"
)

func TestMain(m *testing.M) { os.Exit(objectstest.Run(m)) }
