package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"reask/internal/manualtest"
	"reask/models/modeltest/tiny"
	"reask/models/rewriter"
	"reask/pipelines/config"
	"reask/pipelines/pipelinetest"
	"reask/runners"
	"reask/schemas"
	"reask/transforms"
)

// table is one region of docs/experiments.md.
type table struct {
	region, section string
	groups          []group
}

// kinds returns the defaults with which some kinds of entry are registered.
func kinds(t *testing.T, section string, names ...string) (groups []group) {
	for _, name := range names {
		i := slices.IndexFunc(config.Kinds[section], func(kind config.Kind) bool { return kind.Name == name })
		if i < 0 {
			t.Fatalf("%s has no kind called %q", section, name)
		}
		groups = append(groups, group{"", config.Kinds[section][i].Defaults})
	}
	return groups
}

// plainTables are those of the sections without kinds. Their defaults are what an all but empty file is read as.
func plainTables(t *testing.T) []table {
	path := filepath.Join(t.TempDir(), ".yaml") // which gives the experiment no name
	text := "{data: {a: {train: a}}, systems: {a: {}}, headroom: {a: {}}, robustness: {a: {}}}"
	must(t, os.WriteFile(path, []byte(text), 0o600))
	file, err := config.Read(path, nil)
	must(t, err)
	data := file.Data.Entries[0].Value.Data
	data.Train = ""
	system := file.Systems.Entries[0].Value
	system.Passages = transforms.DefaultPassages

	cloud := runners.Dataflow{Dataflow: schemas.Dataflow{Project: "a", Region: "a", Image: "a"}}
	_, err = cloud.Check("gs://a", "auto") // which fills in the defaults, and asks no server
	must(t, err)
	cloud.Project, cloud.Region, cloud.Image = "", "", ""

	return []table{
		{"top", "top", []group{{"", file.Settings}}},
		{"data", "data", []group{{"", data}}},
		{"systems", "systems", []group{{"", system}}},
		{"require", "require", []group{{"", schemas.Requirement{}}}},
		{"headroom", "headroom", []group{{"", file.Headroom.Entries[0].Value}}},
		{"robustness", "robustness", []group{{"", file.Robustness.Entries[0].Value}}},
		{"dataflow", "dataflow", []group{{"", cloud.Dataflow}}},
	}
}

// kindTables are those of the sections with kinds. A key goes into the first table whose groups have it.
func kindTables(t *testing.T) []table {
	rewriters := func(names ...string) []group { return kinds(t, "rewriters", names...) }
	methods := func(names ...string) (groups []group) {
		for _, name := range names {
			groups = append(groups, rewriters("the method "+name)...)
		}
		return groups
	}
	rewriting := schemas.DefaultRewriting()
	return []table{
		{"retrievers", "retrievers", kinds(t, "retrievers",
			"bm25", "a model", "a fusion", "a reranker", "a run", "OpenSearch")},
		{"readers", "readers", append(kinds(t, "readers", "a model that reask runs"),
			group{"excord.", schemas.DefaultEXCORD()}, group{"", schemas.DefaultReading()})},
		{"rewriters", "rewriters", slices.Concat(
			rewriters("a model that is not trained", "a rule"), methods("supervised"))},
		{"keywords", "rewriters", append(methods("ranking"), group{"encoder.", schemas.DefaultEncoding()})},
		{"prompt", "rewriters", []group{{"prompt.", rewriting.Prompt}}},
		{"decoding", "rewriters", []group{{"decoding.", rewriting.Decoding}}},
		{"rewards", "rewriters", slices.Concat(
			methods("best-of"), []group{{"", schemas.DefaultSampling()}}, methods("dpo", "rloo", "grpo", "ppo"),
			[]group{{"ppo.mixer.", schemas.DefaultMixer()}})},
		{"routers", "rewriters", slices.Concat(methods("route"), rewriters("an exported router, service or rule"))},
		{"perturbations", "rewriters", rewriters("a perturbation")},
		{"train", "train", []group{
			{"", schemas.DefaultRewriterTraining(schemas.MethodSupervised)}, {"lora.", schemas.DefaultLoRA()},
		}},
		{"endpoints", "endpoints", []group{{"", schemas.Endpoint{}}}},
		{"endpoints", "readers", kinds(t, "readers", "an endpoint")},
		{"endpoints", "judges", kinds(t, "judges", "an endpoint")},
		{"http", "retrievers", kinds(t, "retrievers", "a search behind HTTP")},
		{"http", "rewriters", rewriters("a rewriter behind HTTP")},
		{"access", "access", []group{
			{"", schemas.Access{}}, {"", schemas.RequestHeaders{}}, {"requests.", schemas.DefaultRequests()},
		}},
	}
}

// trainingChanges says how the defaults of each training differ from those of the method supervised.
func trainingChanges(d describer) [][]string {
	of := schemas.DefaultRewriterTraining
	row := func(name string, training schemas.Training) []string {
		return []string{name, d.changes(of(schemas.MethodSupervised), training)}
	}
	for _, method := range []string{schemas.MethodDPO, schemas.MethodRLOO, schemas.MethodGRPO} {
		if of(method) != of(schemas.MethodPPO) {
			d.Errorf("%s no longer trains as ppo does: give it a row of its own", method)
		}
	}
	return [][]string{
		row("A reader", schemas.DefaultReaderTraining()),
		row("`guided`", of(schemas.MethodGuided)),
		row("`best-of`", of(schemas.MethodBestOf)),
		row("`dpo`, `ppo`, `rloo`, `grpo`", of(schemas.MethodPPO)),
		row("`ranking`", schemas.DefaultRankingTraining(false)),
		row("`ranking` with an encoder", schemas.DefaultRankingTraining(true)),
	}
}

// modelChanges says how the defaults of the prompt and the decoding depend on the model and the method.
func modelChanges(d describer) [][]string {
	usual := schemas.DefaultRewriting()
	untrained := func(spec tiny.Spec) string {
		settings, _, err := rewriter.Describe(tiny.Folder(d, spec))
		must(d.T, err)
		return d.changes(usual, settings)
	}
	return [][]string{
		{"A T5, with `keep` only if it is untrained", untrained(tiny.Spec{Type: "t5-1.1"})},
		{"An untrained chat model", untrained(pipelinetest.ChatModel())},
		{"`method: guided`", d.changes(usual, rewriter.Appending(usual))},
	}
}

func TestTheManualsKeysAreThoseOfTheCode(t *testing.T) {
	tables := slices.Concat(plainTables(t), kindTables(t))
	d := describer{t, map[string]map[string]string{}, map[reflect.Type]bool{}, map[string]bool{}, map[string]bool{}}
	regions := map[string]string{
		"train-changes": manualtest.Table([]string{"For", "Other defaults"}, trainingChanges(d)),
		"model-changes": manualtest.Table([]string{"For", "Other defaults"}, modelChanges(d)),
	}
	for _, table := range tables {
		for _, g := range table.groups {
			d.tabled[reflect.TypeOf(g.defaults)] = true
		}
	}
	rows := map[string][][]string{}
	for _, table := range tables {
		for _, g := range table.groups {
			rows[table.region] = append(rows[table.region], d.rows(table.section, g)...)
		}
		regions[table.region] = manualtest.Table([]string{"Key", "Default", "Meaning"}, rows[table.region])
	}
	for section, all := range config.Kinds {
		for _, kind := range all {
			for _, row := range d.rows(section, group{"", kind.Defaults}) {
				t.Errorf("%s of %s is in no table: add that kind to kindTables", row[0], kind.Name)
			}
		}
	}
	manualtest.Check(t, "experiments.md", regions)
}
