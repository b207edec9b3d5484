package rewriter

import (
	"testing"

	"reask/models/modeltest/tiny"
)

func TestMain(m *testing.M) { tiny.BothWays(m) }
