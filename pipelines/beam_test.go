package pipelines_test

import (
	"maps"
	"slices"
	"testing"

	"reask/pipelines"
	"reask/pipelines/pipelinetest"
	"reask/transforms"
)

// Prism holds every collection in memory, so rows or weights would exhaust it.
func TestOnlyNamesGoThroughBeam(t *testing.T) {
	p := newProject(t, 40, pipelinetest.EveryStage)
	_, collections, err := pipelines.Pipeline(transforms.Site{}, p.load().Stages).Build()
	p.must(err)
	carried := map[string]bool{}
	for _, collection := range collections {
		carried[collection.Type().Type().String()] = true
	}
	// The bytes are those of an impulse, the numbers count blocks, and the strings are keys of stages.
	if got := slices.Sorted(maps.Keys(carried)); !slices.Equal(got, []string{"[]uint8", "int", "string", "transforms.shard"}) {
		t.Errorf("the collections hold %v", got)
	}
}
