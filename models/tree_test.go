package models_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"reask/models"
	"reask/models/retriever/bm25"
	"reask/schemas"
)

type child = models.Stored[models.Spec]

// node is a spec with every sort of field that a tree looks into.
type node struct {
	Name          string
	Tensors, Free bool
	Model         models.File   `role:"model"`
	Lists         []models.File `role:"list"`
	One           child         `json:",omitzero"`
	Many          []child
	Pointer       *child
	Named         map[string]child
	Pair          [2]child `json:",omitzero"`

	hidden models.File
}

func (n node) Kind() models.Kind {
	return models.Kind{Name: "node", Version: 1, Tensors: n.Tensors, Free: n.Free}
}

type service struct{ node }

func (s service) Reach() (string, schemas.Access)        { return s.Name, schemas.Access{} }
func (service) CheckSecrets(bool) error                  { return nil }
func (service) Forecast(models.Env, []schemas.Query) int { return 0 }

func init() { models.Register(node{}) }

func hold(spec models.Spec) child { return models.Store(spec) }

func file(digest string) models.File { return models.FileOf(schemas.Input{Digest: digest}, "") }

func TestATreeHasEverySpecAndFileAtAnyDepth(t *testing.T) {
	task := struct {
		Data models.File `role:"data"`
		Spec child
	}{file("a"), hold(node{
		Name: "root", Model: file("b"), hidden: file("unseen"),
		One:     hold(node{Name: "one", One: hold(node{Name: "deep", Lists: []models.File{file("c"), file("d")}})}),
		Many:    []child{hold(node{Name: "first"}), {}, hold(node{Name: "second", Model: file("e")})},
		Pointer: new(hold(node{Name: "pointed"})),
		Named:   map[string]child{"y": hold(node{Name: "y"}), "x": hold(node{Name: "x", Model: file("f")})},
		Pair:    [2]child{hold(node{Name: "left"})},
	})}
	tree := models.TreeOf(task)
	var specs, files []string
	for _, spec := range tree.Specs {
		specs = append(specs, spec.(node).Name)
	}
	for _, held := range tree.Files {
		by, _ := held.By.(node)
		files = append(files, fmt.Sprint(held.ID, ":", held.Role, ":", by.Name))
	}
	if want := strings.Fields("root one deep first second pointed x y left"); !slices.Equal(specs, want) {
		t.Errorf("got the specs %q, want %q", specs, want)
	}
	want := strings.Fields("a:data: b:model:root c:list:deep d:list:deep e:model:second f:model:x")
	if !slices.Equal(files, want) {
		t.Errorf("got the files %q, want %q", files, want)
	}
}

func TestATreeHasAnIndexButNotItsIndexer(t *testing.T) {
	search := bm25.Default()
	search.Index.By = models.Store[models.Indexer](networkIndexer{})
	tree := models.TreeOf(node{One: hold(search)})
	if !slices.Equal(tree.Indexes, []models.Index{search.Index}) || len(tree.Specs) != 2 || tree.UsesTensors() {
		t.Errorf("got %+v", tree)
	}
}

type networkIndexer struct{ models.Indexer }

func (networkIndexer) Kind() models.Kind { return models.Kind{Name: "network index", Tensors: true} }

func TestAWrapperNeedsWhatItsChildrenNeed(t *testing.T) {
	rule, network := node{Free: true}, node{Tensors: true}
	for _, c := range []struct {
		name          string
		children      []child
		tensors, free bool
		services      int
	}{
		{"nothing", nil, false, true, 0},
		{"a rule", []child{hold(rule)}, false, true, 0},
		{"a rule and a network", []child{hold(rule), hold(network)}, true, false, 0},
		{"two services", []child{hold(service{}), hold(service{})}, false, false, 2},
	} {
		tree := models.TreeOf(node{Free: true, One: hold(node{Free: true, Many: c.children})})
		if tree.UsesTensors() != c.tensors || tree.IsFree() != c.free || len(tree.Services()) != c.services {
			t.Errorf("around %s: got tensors %v, free %v and %d services",
				c.name, tree.UsesTensors(), tree.IsFree(), len(tree.Services()))
		}
	}
}

func TestNestedSpecsReachAWorkerWithoutTheirPaths(t *testing.T) {
	nested := func(model models.File) child {
		return hold(node{Name: "root", Many: []child{hold(bm25.Default()), hold(node{Model: model})}})
	}
	text, err := json.Marshal(nested(models.FileOf(schemas.Input{Digest: "a", Path: "here"}, "")))
	if err != nil {
		t.Fatal(err)
	}
	var got child
	if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, nested(models.File{ID: "a"})) {
		t.Errorf("%s is read as %+v (%v)", text, got, err)
	}
}

func TestASpecMustBeRegisteredAndOfTheRightSort(t *testing.T) {
	_, err := json.Marshal(hold(networkIndexer{}))
	wantError(t, err, "models.Register")
	wantError(t, json.Unmarshal([]byte(`{"kind": "theirs", "settings": {}}`), new(child)), `does not know "theirs"`)
	var rewriter models.Stored[models.RewriterSpec]
	wantError(t, json.Unmarshal([]byte(`{"kind": "bm25", "settings": {}}`), &rewriter), `"bm25"`)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}
